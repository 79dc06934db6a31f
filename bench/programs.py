"""Running the programs that benchmarks time."""

import ctypes
import subprocess
from pathlib import Path


def output_of(*command: str | int | Path, env: dict[str, str] | None = None, stdin: str | None = None) -> str:
    """The standard output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, env=env, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {result.stderr.strip()[-400:]}")
    return result.stdout


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False
