#!/usr/bin/env bash
# usage: rehearse.sh BUILD_FOLDER PYTHON [ARGUMENT...]. Unpacks the GPU check, puts the emulated device's programs and
# stand-ins for the host's tools in place of the real ones, and runs it.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$(realpath "$1")
bundle=$build/rehearsal/optally-gpu-check
tools=$build/rehearsal/tools

mkdir -p "$tools"
tar --extract --file dist/optally-gpu-check.tar.gz --directory "$build/rehearsal"
cp "$build/emulated/lib/liboptally_cuda.so" "$bundle/lib/"
cp "$build/bin/client_stand_in" "$bundle/bin/client_cuda"
cp "$build/emulated/bin/"{plain_cuda,bench_launches} "$bundle/bin/"
mv "$bundle/bench/run.py" "$bundle/bench/real_run.py"
cp "$here/run_benchmarks.py" "$bundle/bench/run.py"

cat >"$tools/nvidia-smi" <<'END'
#!/bin/sh
echo "This is a rehearsal on the emulated device. Nothing below is a GPU's result."
END
# It passes over the tool's options, each of which has a value.
cat >"$tools/compute-sanitizer" <<'END'
#!/bin/sh
while [ "${1#--}" != "$1" ]; do shift 2; done
exec "$@"
END
chmod +x "$tools"/*

PATH=$tools:$(dirname "$2"):$PATH exec "$build/emulated/emulate" "$bundle/gpu-check" --output "$build/rehearsal/results.tar.gz" "${@:3}"
