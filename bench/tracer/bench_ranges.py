"""What recording an NVTX range costs in time, memory and disk."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.programs import output_of
from bench.result import Figure, Result

FIRST_NAME = "Conv: /encoder/block.0/mixer/projection"


@dataclass
class Run:
    pair_ns: float
    floor_ns: float
    ranges: float
    peak_kib: float


def run(*command: str | int | Path) -> Run:
    return Run(*map(float, output_of(*command).split()))


def measure(bin_dir: Path) -> Iterator[Result]:
    program = bin_dir / "bench_ranges"
    cores = len(os.sched_getaffinity(0))
    # Beside the programs, since the temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=bin_dir.parent) as folder:
        capture = Path(folder) / "capture"

        def record(threads: int, pairs: int, names: int, *limits: str) -> Run:
            options = ["--no-report", "--force", "-o", str(capture), *limits]
            return run(bin_dir / "optally", "record", *options, "--", program, threads, pairs, names)

        for what, threads, names, target in [
            ("200 names", 1, 200, "at most 1.25"),
            ("5,000 names", 1, 5000, ""),
            (f"all {cores} cores", cores, 200, "at most 1.5"),
        ]:
            result = record(threads, 1_000_000, names)
            yield Figure(f"push and pop, {what}", "ns", result.pair_ns, "floor", result.floor_ns, target)
        yield Figure("capture size", "bytes a range", capture.stat().st_size / result.ranges, target="at most 16")

        plain, limited = record(1, 200_000, 1), record(1, 200_000, 1, "--range", FIRST_NAME)
        yield Figure("--range, each time it opens", "ns", limited.pair_ns - plain.pair_ns, target="under 1000")

        for pairs, names in [(100_000, 200), (10_000_000, 200), (1_000_000, 1_000_000)]:
            result = record(1, pairs, names)
            added_mib = (result.peak_kib - run(program, 1, 1, names).peak_kib) / 1024
            yield Figure(f"memory, {result.ranges:,.0f} ranges of {names:,} names", "MiB", added_mib, target="under 64")
