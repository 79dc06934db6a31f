#!/usr/bin/env bash
# usage: archive.sh package|gpu-bundle BUILD_FOLDER [PYTHON]. Makes the archive in dist/ and prints its name.
set -euo pipefail
source scripts/environment.sh

kind=$1
build=$2
name=optally-gpu-check
[[ $kind == gpu-bundle ]] || name=$("$build/bin/optally" --version | tr ' ' -)-linux-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
tree=$stage/$name

cmake --install "$build" --prefix "$tree" --strip >/dev/null
if [[ $kind == gpu-bundle ]]; then
  cmake --install "$build" --prefix "$tree" --strip --component gpu-check >/dev/null
  git ls-files --cached --others --exclude-standard bench samples scripts/gpu_check tests pyproject.toml | xargs -d '\n' cp --parents -t "$tree"
  "$3" tests/ops/onnx_data.py "$tree/onnx-data"
  install scripts/gpu_check/gpu-check.sh "$tree/gpu-check"
fi
find "$tree/lib/optally" -type f -exec strip --strip-unneeded {} +
scripts/licences.sh "$tree" "$env_root"

mkdir -p dist
tar --create --gzip --owner 0 --group 0 --directory "$stage" --file "dist/$name.tar.gz" "$name"
du -h "dist/$name.tar.gz"
