"""Compiles an observer against the installed PyTorch or Python the first time that it is needed, and loads it."""

import ctypes
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import torch

from . import tracer

SOURCES = Path(__file__).parent / "observers"
# Without NDEBUG, PyTorch's headers give RecordFunction a member that its released libraries do not have.
FLAGS = ["-std=c++2a", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-w"]

Loaded = TypeVar("Loaded")


class BuildError(Exception):
    pass


@functools.cache
def torch_library(name: str) -> ctypes.CDLL:
    folder = Path(torch.__file__).parent
    flags = [
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        # Leaves out the declarations of some thousand operators, and a third of the time.
        "-DAT_PER_OPERATOR_HEADERS",
        f"-I{folder / 'include'}",
        # conda's PyTorch has its headers with the rest of the environment's.
        f"-idirafter{Path(sysconfig.get_config_var('prefix')) / 'include'}",
        f"-L{folder / 'lib'}",
        "-ltorch_cpu",
        "-lc10",
    ]
    # A build from source can change and keep its version.
    library = (folder / "lib/libtorch_cpu.so").stat()
    version = f"{torch.__version__} {library.st_size} {library.st_mtime_ns}"
    return load(name, flags, version, lambda path: ctypes.CDLL(str(path)))


@functools.cache
def python_extension(name: str) -> ModuleType:
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise BuildError("This Python is free-threaded.")
    headers = Path(sysconfig.get_path("include"))

    def import_from(path: Path) -> ModuleType:
        qualified = f"{__package__}.observers.{name}"
        return module_from_spec(ModuleSpec(qualified, ExtensionFileLoader(qualified, str(path)), origin=str(path)))

    return load(name, [f"-I{headers}"], sysconfig.get_config_var("SOABI"), import_from)


def load(name: str, flags: list[str], version: str, open_library: Callable[[Path], Loaded]) -> Loaded:
    """`version` is that of whatever the observer is built against."""
    sources = [path.read_bytes() for path in sorted(SOURCES.rglob("*.*"))]
    key = hashlib.sha256(repr((sources, FLAGS, flags, version, os.uname().machine)).encode()).hexdigest()[:16]
    file_name = f"{name}-{key}.so"
    with suppress(OSError, RuntimeError):
        return open_library(cached(cache_folder() / file_name, name, flags))
    # The cache is read-only, is mounted noexec, or holds a file that was built on a different system.
    with tempfile.TemporaryDirectory(prefix="optally-") as folder:
        return open_library(cached(Path(folder) / file_name, name, flags))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "optally"


def cached(library: Path, name: str, flags: list[str]) -> Path:
    if library.exists():
        return library
    compiler = find_compiler()
    library.parent.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        # Ranks that start together wait for one build. Where the file system has no locks, each makes its own.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            tracer.say(f"building the observer of PyTorch's {name} in {library.parent}")
            compile_into(library, [*compiler, *FLAGS, f"-I{SOURCES}", str(SOURCES / f"{name}.cpp"), *flags])
    return library


def find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    raise BuildError("No C++ compiler was found: install g++ or clang++, or name one in CXX.")


def compile_into(library: Path, command: list[str]) -> None:
    """The library appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        output = Path(folder) / library.name
        command = [*command, str(tracer.PATH), "-o", str(output)]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            errors = [line for line in result.stderr.splitlines() if "error" in line]
            raise BuildError("\n".join([f"This failed: {shlex.join(command)}", *errors[:3]]))
        output.replace(library)
