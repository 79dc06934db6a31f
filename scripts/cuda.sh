# Chooses the CUDA toolkit and installs what it lacks. Sourced by ./dev after environment.sh.
# shellcheck shell=bash disable=SC2034,SC2154

# The newest CUDA major version that the driver runs; empty without a GPU.
driver_major() {
  { nvidia-smi 2>/dev/null || true; } | sed -n 's/.*CUDA[A-Z ]* Version: *\([0-9]*\).*/\1/p' | head -n 1
}

# The compute capabilities of the machine's GPUs, such as 86, one a line and lowest first. Our kernels need 7.0.
usable_gpus() {
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    sed -n 's/^\([0-9]*\)\.\([0-9]\)$/\1\2/p' | awk '$1 >= 70' | sort --numeric-sort --unique
}

# runnable_code ROOT CAPABILITY: the newest machine code that the toolkit makes and the GPU runs, which is that of its
# own major version, up to its own minor one. Code for Jetson and DRIVE chips runs only on them. Empty if there is none.
runnable_code() {
  "$1/bin/nvcc" --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$/\1/p' | sort --numeric-sort |
    awk -v gpu="$2" '$1 == gpu || ($1 < gpu && int($1 / 10) == int(gpu / 10) && $1 !~ /^(72|87|88|101)$/) { code = $1 }
      END { printf "%s", code }'
}

# architectures_for ROOT: a value for CMAKE_CUDA_ARCHITECTURES. A driver refuses the PTX of a newer toolkit, so each GPU
# gets machine code. Without a GPU it is an H100's, which the benchmarks read.
architectures_for() {
  local gpu code architectures
  architectures=$(for gpu in $(usable_gpus); do
    code=$(runnable_code "$1" "$gpu")
    # The driver of a GPU that is newer than the toolkit compiles the PTX of any older one.
    if [[ -n $code ]]; then echo "$code-real"; else echo 90-virtual; fi
  done | uniq | paste --serial --delimiters ';')
  echo "${architectures:-90}"
}

toolkit_major() { "$1/bin/nvcc" --version | sed -n 's/.*release \([0-9]*\).*/\1/p'; }

# has_header ROOT NAME: toolkits from NVIDIA's installers, wheels and conda each keep headers somewhere else.
has_header() {
  [[ -f $1/include/$2 || -f $1/extras/CUPTI/include/$2 ]] || compgen -G "$1/targets/*/include/$2" >/dev/null
}

# why_unsuitable ROOT DRIVER_MAJOR: prints the reason, or nothing if the toolkit will do.
why_unsuitable() {
  local major header gpu
  major=$(toolkit_major "$1")
  for header in cupti.h cublasLt.h nvrtc.h nvtx3/nvToolsExt.h; do
    has_header "$1" $header || { echo "it lacks $header" && return; }
  done
  for gpu in $(usable_gpus); do
    [[ -n $(runnable_code "$1" "$gpu") ]] || { echo "it has no code for compute capability ${gpu%?}.${gpu: -1}" && return; }
  done
  if ((major < 12)); then
    echo "it is older than CUDA 12"
  elif [[ -n $2 ]] && ((major > $2)); then
    echo "the driver supports only CUDA $2"
  elif ! "$1/bin/nvcc" -ccbin "$CXX" -std=c++20 -E -x cu /dev/null &>/dev/null; then
    echo "its nvcc rejects GCC $("$CXX" -dumpversion)"
  fi
}

# installed_toolkit DRIVER_MAJOR: prints the first suitable toolkit's folder. CUDA_HOME, if set, is the only candidate.
installed_toolkit() {
  local candidates=("${CUDA_HOME:-}") nvcc root reason
  if [[ -z ${CUDA_HOME:-} ]]; then
    nvcc=$(type -P nvcc || true)
    candidates=("${nvcc%/bin/nvcc}" /usr/local/cuda /opt/cuda)
  fi
  for root in "${candidates[@]}"; do
    [[ -n $root && -x $root/bin/nvcc ]] || continue
    reason=$(why_unsuitable "$root" "$1")
    [[ -n $reason ]] || { echo "$root" && return; }
    say "not using the CUDA toolkit in $root: $reason"
  done
}

# Sets cuda_arguments, cuda_architectures and cuda_prefixes, for CMake. OPTALLY_CUDA is auto, on or off.
choose_cuda() {
  local wanted=${OPTALLY_CUDA:-auto} driver toolkit=''
  [[ $wanted =~ ^(auto|on|off)$ ]] || die "OPTALLY_CUDA is '$wanted'; it must be auto, on or off"
  driver=$(driver_major)
  [[ $wanted == off ]] || toolkit=$(installed_toolkit "$driver")

  if [[ -z $toolkit && ($wanted == off || ($wanted == auto && -z $driver)) ]]; then
    say "building without CUDA, with the NVTX headers alone: graphs run on the CPU and no GPU work is traced" \
      "(OPTALLY_CUDA=on installs a toolkit)"
    install_packages nvtx cuda-nvtx-dev cuda-version=13.0
    cuda_prefixes=("$env_root"/nvtx/targets/*-linux)
    cuda_arguments=(-DOPTALLY_CUDA=OFF)
    return
  fi

  cuda_prefixes=("$env_root/cudnn-frontend")
  if [[ -z $toolkit ]]; then
    ((${driver:-13} >= 12)) || die "the driver supports CUDA $driver and optally needs 12: update it, or set OPTALLY_CUDA=off"
    toolkit=$env_root/cuda
    # CUDA 13 dropped the GPUs before compute capability 7.5.
    local version=13.1 oldest_gpu
    oldest_gpu=$(usable_gpus | sed -n 1p)
    if ((${driver:-13} == 12 || ${oldest_gpu:-75} < 75)); then version=12.9; fi
    install_packages cuda "cuda-version=$version" \
      cuda-nvcc-impl cuda-cudart-dev cuda-cupti-dev cuda-nvrtc-dev cuda-nvtx-dev cuda-profiler-api libcublas-dev libcudnn-dev=9
  elif ! has_header "$toolkit" cudnn_graph.h; then
    install_packages cudnn "cuda-version=$(toolkit_major "$toolkit")" libcudnn-dev=9
    cuda_prefixes+=("$env_root/cudnn")
  fi
  install_wheel cudnn-frontend nvidia-cudnn-frontend==1.23.0
  install_env boost
  cuda_prefixes+=("$toolkit")
  cuda_arguments=(-DOPTALLY_CUDA=ON "-DCUDAToolkit_ROOT=$toolkit" "-DCMAKE_CUDA_COMPILER=$toolkit/bin/nvcc"
    "-DCMAKE_CUDA_HOST_COMPILER=$CXX" "-DBoost_ROOT=$env_root/boost")
  cuda_architectures=${CUDAARCHS:-$(architectures_for "$toolkit")}
}
