#!/usr/bin/env bash
# usage: emulate COMMAND [ARGUMENT...]. Runs a command for which the emulated device is the machine's GPU.
set -euo pipefail
tree=$(dirname "$(readlink -f "$0")")

export PATH=$tree/bin:$PATH OPTALLY_BIN=$tree/bin
export LD_LIBRARY_PATH=$tree/../lib/stand-in${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export OPTALLY_CUPTI=${OPTALLY_CUPTI:-$tree/../lib/stand-in/libcupti.so.@CUDAToolkit_VERSION_MAJOR@}
exec "$@"
