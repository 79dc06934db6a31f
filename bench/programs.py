"""Running the programs that benchmarks time, and choosing which."""

import ctypes
import os
import re
import subprocess
from pathlib import Path


def output_of(*command: str | int | Path, env: dict[str, str] | None = None, stdin: str | None = None) -> str:
    """The standard output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, env=env, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {result.stderr.strip()[-400:]}")
    return result.stdout


def wanted(case: str) -> bool:
    """OPTALLY_CASES is a regular expression that chooses some of a benchmark's cases."""
    return re.search(os.environ.get("OPTALLY_CASES", ""), case) is not None


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False
