"""Which machine code ./dev builds, with made-up GPUs and a made-up toolkit."""

import os
import subprocess

import pytest


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("gpus", "architectures"),
    [
        ([], "90"),
        (["7.5"], "75-real"),
        (["8.9", "8.0", "8.9"], "80-real;89-real"),
        (["6.1", "12.0"], "120-real"),
        (["10.3"], "100-real"),
        (["14.0"], "90-virtual"),
    ],
)
def test_dev_builds_machine_code_for_the_gpus_that_are_there(root, tmp_path, gpus, architectures):
    script(tmp_path / "bin/nvidia-smi", "printf '%s\\n' " + " ".join(gpus) if gpus else "exit 9")
    script(tmp_path / "bin/nvcc", "printf 'sm_%s\\n' 75 80 86 89 90 100 101 120")
    command = f"set -euo pipefail; source scripts/cuda.sh; architectures_for {tmp_path}"
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", command], cwd=root, env=env, text=True).strip() == architectures
