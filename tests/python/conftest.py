"""Here `optally` is the package, and the fixture `command` is the program."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.cli.made_up import write_steps
from tests.conftest import ROOT, Optally

PACKAGES = str(Path(os.environ.get("OPTALLY_BIN", ROOT / "build/bin")).resolve().parent / "python")
sys.path.insert(0, PACKAGES)
# For workers, kernels and scripts.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session")
def command(bin_dir):
    return Optally(bin_dir / "optally")


@pytest.fixture
def steps(tmp_path):
    """Five steps of rank 3. In step N, aten::mm takes 100 * (N + 1) us and aten::relu 10 us."""
    operators = [[("aten::mm", 100 * (step + 1), "sgemm"), ("aten::relu", 10)] for step in range(5)]
    return write_steps(tmp_path / "steps.json", operators, rank=3)


@pytest.fixture
def script(tmp_path):
    """Runs Python code in a process of its own, and gives what it printed."""

    def run(code, *before, **env):
        (tmp_path / "script.py").write_text(textwrap.dedent(code))
        result = subprocess.run(
            [*before, sys.executable, "script.py"],
            cwd=tmp_path,
            env={**os.environ, **env},
            capture_output=True,
            text=True,
            timeout=420,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
