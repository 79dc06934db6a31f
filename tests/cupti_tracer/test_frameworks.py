"""`optally record` on unmodified frameworks. Each test needs a GPU and its framework."""

import importlib.util
import sys

import pytest

TORCH = """
import torch
from torch.cuda.nvtx import range as annotate
x = torch.zeros(1024, device="cuda")
x.add_(1)
"""

# Each launches exactly 10 kernels under the range "work".
PROGRAMS = {
    "torch": TORCH
    + """
with annotate("work"):
    for _ in range(10):
        x.add_(1)
""",
    "torch-graph": TORCH
    + """
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph), annotate("work"):
    x.add_(1)
for _ in range(10):
    graph.replay()
""",
    "triton": TORCH
    + """
import triton, triton.language as tl
@triton.jit
def fill(out):
    tl.store(out + tl.arange(0, 1024), 2.0)
fill[(1,)](x)
with annotate("work"):
    for _ in range(10):
        fill[(1,)](x)
""",
    "cupy": """
import cupy
x = cupy.zeros(1024)
x += 1
cupy.cuda.nvtx.RangePush("work")
for _ in range(10):
    x += 1
cupy.cuda.nvtx.RangePop()
""",
}


@pytest.fixture
def record_script(record, needs_gpu, tmp_path):
    def run(package, text, **options):
        if not importlib.util.find_spec(package):
            pytest.skip(f"there is no {package}")
        if package == "torch" and not importlib.import_module("torch").version.cuda:
            pytest.skip("this PyTorch was built without CUDA")
        script = tmp_path / "script.py"
        script.write_text(text)
        return record(sys.executable, script, **options)

    return run


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernels_are_counted_under_their_range(record_script, name):
    report = record_script(name.split("-")[0], PROGRAMS[name])
    assert list(report.under("work").values()) == [10]
    assert (report.summary["complete"], report.summary["launches_without_record"]) == (True, 0)


def test_jax(record_script):
    script = (
        "import jax\nf = jax.jit(jax.numpy.sin)\nx = jax.numpy.ones(9)\nfor _ in range(17): f(x).block_until_ready()"
    )
    assert 17 in record_script("jax", script).calls("gpu").values()


def test_pytorch_operators_own_their_kernels(record_script):
    report = record_script("torch", PROGRAMS["torch"], options=["--pytorch"])
    assert report.calls("types")["aten::add_"] == 11
    assert report.row("types", "aten::add_")["total_ns"] > 0


def test_a_program_that_uses_torch_profiler_runs_on(record_script):
    script = TORCH + "with torch.profiler.profile():\n    x.add_(1)\nprint(int(x[0]))"
    assert record_script("torch", script).process.stdout.endswith("2\n")
