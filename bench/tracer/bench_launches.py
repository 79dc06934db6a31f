"""The time that tracing adds to each launch, beside other profilers and bare CUPTI. It needs a GPU."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.programs import has_gpu, output_of, wanted
from bench.result import Figure, Result, Unmeasured

Command = list[str | Path]
HALF = "at most 0.5"
REPEATS = 2


def step_ns(command: Command) -> tuple[float, int]:
    """The best of a few processes' medians, and the steps in each. Some profilers print lines of their own."""
    runs = [
        [float(word) for word in line.split()]
        for _ in range(REPEATS)
        for line in output_of(*command).splitlines()
        if line.replace(".", "").replace(" ", "").isdigit()
    ]
    return min(run[0] for run in runs), int(runs[0][1])


def find_nsys() -> str:
    """On the path, or the copy inside Nsight Compute."""
    bundled = sorted(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys"))
    return shutil.which("nsys") or (str(bundled[-1]) if bundled else "nsys")


def compare(name: str, program: Command, in_python: bool, bin_dir: Path, folder: Path) -> Iterator[Result]:
    def under(profiler: str) -> Command:
        return [*program, profiler, "cuda"] if in_python else program

    capture = folder / "capture"
    record: Command = [bin_dir / "optally", "record", "--no-report", "--force", "-o", capture]
    plain, steps = step_ns(under("none"))
    ours, _ = step_ns([*record, "--", *under("none")])
    launches = json.loads(output_of(bin_dir / "optally", "report", capture, "--format", "json"))["summary"]["gpu_calls"]
    if launches == 0:
        raise RuntimeError("optally recorded no GPU work")

    def added(nanos: float) -> float:
        return float((nanos - plain) * steps / launches)

    yield Figure(f"{name}, untraced", "ns a launch", plain * steps / launches)
    yield Figure(f"{name}, capture size", "bytes a launch", capture.stat().st_size / launches, target="at most 48")

    bare = f"CUDA_INJECTION64_PATH={bin_dir.parent / 'lib' / 'libbench_bare_cupti.so'}"
    nsys: Command = [find_nsys(), "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true", "-o", folder / "nsys"]
    peers: list[tuple[str, Command, float, str]] = [
        ("bare CUPTI", ["env", bare, *under("none")], ours, "at most 1.15"),
        ("nsys", [*nsys, *under("none")], ours, HALF),
    ]
    if in_python:
        with_operators, _ = step_ns([*record, "--pytorch", "--", *under("none")])
        peers += [
            ("torch.profiler, GPU only", under("torch-gpu"), ours, HALF),
            ("torch.profiler with operators and shapes", under("torch-operators"), with_operators, HALF),
            ("Proton", under("proton"), ours, HALF),
        ]
    for peer, command, our_ns, target in peers:
        try:
            yield Figure(f"{name}, added", "ns a launch", added(our_ns), peer, added(step_ns(command)[0]), target)
        except (OSError, RuntimeError, ValueError) as error:
            yield Unmeasured(f"{name} under {peer}", str(error))


def measure(bin_dir: Path) -> Iterator[Result]:
    if not has_gpu():
        yield Unmeasured("added time per launch", "there is no GPU")
        return
    python: Command = [
        os.environ.get("OPTALLY_TORCH_PYTHON", sys.executable),
        Path(__file__).with_name("torch_workload.py"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        if wanted("C++ loop"):
            yield from compare("C++ loop", [bin_dir / "bench_launches"], False, bin_dir, Path(folder))
        for workload in ("loop", "resnet50"):
            if not wanted(f"PyTorch {workload}"):
                continue
            try:
                yield from compare(f"PyTorch {workload}", [*python, workload], True, bin_dir, Path(folder))
            except RuntimeError as error:
                yield Unmeasured(f"PyTorch {workload}", str(error))
