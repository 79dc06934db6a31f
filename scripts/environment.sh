# Installs conda-forge environments under $env_root. Sourced by ./dev.
# shellcheck shell=bash disable=SC2034

env_root=${OPTALLY_ENV:-$PWD/.env}

triple=$(uname -m)-conda-linux-gnu

say() { printf 'dev: %s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}

# install_packages NAME ARGUMENT...: creates the environment, unless it was last created with the same arguments.
install_packages() {
  local prefix=$env_root/$1 installer
  shift
  [[ -f $prefix/.spec && $(<"$prefix/.spec") == "$*" ]] && return
  installer=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [[ -n $installer ]] || die "install micromamba, mamba or conda first, or build with plain CMake (docs/building.md)"
  say "installing $prefix"
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.spec"
}

# install_env NAME: the packages listed in scripts/env/NAME.txt, where `linux-64` stands for this platform.
install_env() {
  local packages
  mapfile -t packages < <(grep -v '^#' "scripts/env/$1.txt")
  [[ $(uname -m) != aarch64 ]] || packages=("${packages[@]/linux-64/linux-aarch64}")
  install_packages "$1" "${packages[@]}"
}

pip_install() { "$1" -m pip install --quiet --root-user-action ignore "${@:2}" >&2; }

# install_wheel NAME REQUIREMENT...: unpacks PyPI wheels, without their dependencies, into $env_root/NAME.
install_wheel() {
  local prefix=$env_root/$1
  [[ -f $prefix/.spec && $(<"$prefix/.spec") == "${*:2}" ]] && return
  install_packages pip python=3.12 pip
  rm -rf "$prefix"
  pip_install "$env_root/pip/bin/python" --no-deps --only-binary :all: --target "$prefix" "${@:2}"
  echo "${*:2}" >"$prefix/.spec"
}
