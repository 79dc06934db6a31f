#!/usr/bin/env bash
set -euo pipefail
source scripts/sources.sh

each '\.(c|cpp|cu|cuh|h|hpp)$' clang-format --dry-run --Werror
each '\.py$' ruff format --quiet --check
each '\.py$' ruff check --quiet
each '^(bench|python|samples|scripts)/.*\.py$' mypy --no-error-summary
each '\.(css|js)$' biome check --error-on-warnings
each '(\.sh|^dev|^\.ci/run)$' shellcheck --external-sources

each '\.(c|cpp|cu|cuh|h|hpp)$' python scripts/check_layers.py build/layers.txt

each '\.(c|cpp)$' python scripts/translation_units.py build/compile_commands.json |
  xargs --delimiter '\n' --no-run-if-empty --max-args 1 --max-procs "${OPTALLY_JOBS:-$(nproc)}" \
    clang-tidy --quiet -p build --config-file .clang-tidy \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error --extra-arg=-fno-caret-diagnostics
echo "lint: clean"
