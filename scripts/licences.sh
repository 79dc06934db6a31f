#!/usr/bin/env bash
# usage: licences.sh TREE ENV_ROOT [NANOBIND_LICENCE]
# Adds to an installed tree the licences of the third-party code that is in it.
set -euo pipefail
shopt -s nullglob

tree=$1
prefix=$2/build
out=$tree/share/doc/optally/licences
mkdir -p "$out"

# field NAME RECORD: from conda's record of an installed package.
field() { sed -n "s/^ \{2,4\}\"$1\": \"\(.*\)\",\?$/\1/p" "$2"; }

# The packages of the bundled libraries, and those that are compiled into ours.
records=("$prefix"/conda-meta/{cli11,libboost-headers,nlohmann_json,unordered_dense}-[0-9]*.json)
for library in "$tree"/lib/optally/*; do
  [[ -L $library ]] || records+=("$(grep -lF "\"lib/${library##*/}\"" "$prefix"/conda-meta/*.json | head -n 1)")
done

printf '%s\n' "${records[@]}" | sort -u | while read -r record; do
  name=$(field name "$record")
  licence=$(field license "$record")
  echo "$name $(field version "$record"): $licence"
  case $licence in
    # SQLite is in the public domain.
    blessing) continue ;;
    # GCC's runtime packages have only the exception, and the linker's has the licence that it is an exception to.
    *GCC-exception*)
      texts=("$prefix/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
        "$(field extracted_package_dir "$prefix"/conda-meta/ld_impl_*.json)/info/licenses/COPYING3")
      ;;
    *) texts=("$(field extracted_package_dir "$record")/info/licenses/.") ;;
  esac
  mkdir -p "$out/$name"
  cp -R "${texts[@]}" "$out/$name" || { echo "no licence for $name in conda's cache: remove $prefix and retry" >&2 && exit 1; }
done >"$out/PACKAGES"

echo "NVTX headers: Apache-2.0 WITH LLVM-exception" >>"$out/PACKAGES"
mkdir -p "$out/libiberty"
cp "$(field extracted_package_dir "$prefix"/conda-meta/ld_impl_*.json)/info/licenses/COPYING" "$out/libiberty"
echo "libiberty's demangler: GPL-2.0-or-later, with an exception that allows linking it into any program" >>"$out/PACKAGES"
if [[ -f $tree/lib/liboptally_cuda.so ]]; then
  printf '%s\n' "cudnn-frontend: MIT" "CUDA runtime, linked statically: NVIDIA's CUDA Toolkit EULA" >>"$out/PACKAGES"
  cp -RT "$2"/cudnn-frontend/*.dist-info/licenses "$out/cudnn-frontend"
fi
if [[ -n ${3:-} ]]; then
  printf '%s\n' "nanobind: BSD-3-Clause" "nanoarrow: Apache-2.0, whose text is with libonnx" >>"$out/PACKAGES"
  mkdir -p "$out/nanobind"
  cp "$3" "$out/nanobind"
fi
