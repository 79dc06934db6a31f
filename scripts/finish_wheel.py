"""Makes an installed tree fit to be the package's folder in a wheel, and to share a process with other packages."""

import argparse
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

SUFFIX = "optally"
# Where NVIDIA's wheels put their libraries, from our lib/ folder: for CUDA 13, for both, and for CUDA 12.
NVIDIA = [f"$ORIGIN/../../nvidia/{package}/lib" for package in ("cu13", "cudnn", "cublas", "cuda_nvrtc")]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def keep_sonames(folder: Path) -> None:
    """A wheel cannot hold a link, and would get a whole copy of the library for each."""
    links = [path for path in folder.iterdir() if path.is_symlink()]
    libraries = [path for path in folder.iterdir() if not path.is_symlink()]
    for link in links:
        link.unlink()
    for library in libraries:
        library.rename(folder / output_of("patchelf", "--print-soname", library).strip())


def run_path(binary: Path, tree: Path) -> str:
    if binary.parent == tree / "lib/optally":
        return "$ORIGIN"
    root = "$ORIGIN" if binary.parent == tree else "$ORIGIN/.."
    return ":".join([f"{root}/lib", f"{root}/lib/optally", *(NVIDIA if binary.name == "liboptally_cuda.so" else [])])


def make_private(binaries: list[Path], tree: Path, nm: str) -> None:
    """Gives the bundled libraries names of their own, since the loader takes one that is loaded for any of its name.

    The C++ runtime's symbols are renamed too. Some of them are unique in a process, whichever library defines them, and
    two runtimes that share those corrupt each other's locales.
    """
    bundled = list((tree / "lib/optally").glob("*"))
    names = {library.name: library.name.replace(".so", f"-{SUFFIX}.so", 1) for library in bundled}
    symbols = {
        line.split()[0].partition("@")[0]
        for library in bundled
        if library.name.startswith("libstdc++")
        for line in output_of(nm, "--dynamic", "--defined-only", "--portability", library).splitlines()
        # Kind A is the name of a symbol version.
        if line.split()[1] != "A"
    }
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} {symbol}_{SUFFIX}\n" for symbol in symbols)
        renames.flush()
        for binary in binaries:
            needed = output_of("patchelf", "--print-needed", binary).split()
            if symbols and any(name.startswith("libstdc++") for name in [binary.name, *needed]):
                output_of("patchelf", "--rename-dynamic-symbols", renames.name, binary)
            changes = [word for name in needed if name in names for word in ("--replace-needed", name, names[name])]
            if binary in bundled:
                changes += ["--set-soname", names[binary.name]]
            if changes:
                output_of("patchelf", *changes, binary)
            output_of("patchelf", "--force-rpath", "--set-rpath", run_path(binary, tree), binary)
    for library in bundled:
        library.rename(library.with_name(names[library.name]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--strip", required=True)
    parser.add_argument("--env", help="where ./dev installed the libraries, if it did")
    arguments = parser.parse_args()
    tree: Path = arguments.tree

    if arguments.env:
        nanobind = next(file.locate() for file in metadata.files("nanobind") or [] if file.name == "LICENSE")
        output_of("bash", Path(__file__).with_name("licences.sh"), tree, arguments.env, str(nanobind))
    (tree / "lib/optally").mkdir(exist_ok=True)
    keep_sonames(tree / "lib/optally")
    libraries = [path for path in tree.rglob("*.so*") if not path.is_symlink() and tree / "share" not in path.parents]
    binaries = [tree / "bin/optally", *libraries]
    # Before patchelf, whose output strip can break.
    output_of(arguments.strip, "--strip-unneeded", *binaries)
    make_private(binaries, tree, arguments.nm)


if __name__ == "__main__":
    main()
