"""optally run --optimize beside ONNX Runtime on further models: with all the CPU's instructions, and with AVX2."""

import json
import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.executor.further_models import HELD_OUT, PROFILED, exported_once
from bench.executor.timing import THREADS
from bench.programs import output_of, wanted
from bench.result import Result, Table, Unmeasured

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Race:
    ours: float
    theirs: float
    disturbed: bool

    @property
    def speed(self) -> float:
        return self.theirs / self.ours

    def cells(self) -> list[str]:
        return [f"{self.ours:.3g}", f"{self.theirs:.3g}", f"{self.speed:.2f}{' (busy)' if self.disturbed else ''}"]


def race(bin_dir: Path, file: Path, env: dict[str, str]) -> Race:
    command = [sys.executable, "-m", "bench.executor.race", str(bin_dir / "optally"), str(file)]
    return Race(**json.loads(output_of(*command, env={**os.environ, "PYTHONPATH": str(ROOT), **env})))


def mean_cells(rows: list[list[Race]]) -> list[str]:
    means = (statistics.geometric_mean(each.speed for each in column) for column in zip(*rows, strict=True))
    return [cell for mean in means for cell in ("", "", f"{mean:.2f}")]


def measure(bin_dir: Path) -> Iterator[Result]:
    settings: dict[str, dict[str, str]] = {"": {}}
    if {"avx512f", "cpuid_fault"} <= set(Path("/proc/cpuinfo").read_text().split()):
        settings["AVX2: "] = {"LD_AUDIT": str((bin_dir / "bench_without_avx512.so").resolve(strict=True))}
    else:
        yield Unmeasured("further models without AVX-512", "the processor lacks it, or cannot hide it")

    races = {}
    for name in filter(wanted, PROFILED | HELD_OUT):
        file = exported_once(name, bin_dir.parent / "bench-models")
        races[name] = [race(bin_dir, file, env) for env in settings.values()]

    rows = [
        [f"`{name}`{', held out' if name in HELD_OUT else ''}", *(cell for each in row for cell in each.cells())]
        for name, row in races.items()
    ]
    rows.append(["Geometric mean", *mean_cells(list(races.values()))])
    if held_out := [row for name, row in races.items() if name in HELD_OUT]:
        rows.append(["Of those held out", *mean_cells(held_out)])
    yield Table(
        f"milliseconds on {THREADS} CPU threads (target: no speed under 1, and a mean of 1.2)",
        ["Model", *(heading for prefix in settings for heading in (f"{prefix}optally", "ONNX Runtime", "Speed"))],
        rows,
    )
