"""Reporting on and exporting large captures. A range, an API call and a kernel are one event each."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.timing import cost_of, scratch
from bench.programs import output_of
from bench.result import Figure, Result


def size_with_zlib(packed: Path) -> int:
    """The size of a gzipped file's content at zlib's quickest level."""
    deflate, size = zlib.compressobj(1), 0
    with gzip.open(packed) as content:
        while piece := content.read(1 << 20):
            size += len(deflate.compress(piece))
    return size + len(deflate.flush())


def measure(bin_dir: Path) -> Iterator[Result]:
    optally = bin_dir / "optally"
    with scratch(bin_dir) as folder:
        capture, export = Path(folder) / "capture", Path(folder) / "export.json"

        def make(steps: int) -> list[int]:
            return [int(number) for number in output_of(bin_dir / "bench_make_capture", capture, steps).split()]

        events, kernels, gpu_ns = make(166_400)
        report = json.loads(output_of(optally, "report", capture, "--format", "json"))
        for table in ("gpu", "ops"):
            assert sum(row["calls"] for row in report["tables"][table]) == kernels
            assert sum(row["total_ns"] for row in report["tables"][table]) == gpu_ns
        for style in ([], ["--style", "nvprof"]):
            cost = cost_of(optally, "report", capture, *style)
            what = " ".join(["report", *style, f"on {events:,} events"])
            yield Figure(what, "ns an event", cost.seconds / events * 1e9, target="at most 100")
            yield Figure(what, "MB", cost.megabytes, target="under 512")

        events, _, _ = make(5_000)
        cost = cost_of(optally, "export", capture, "-o", export, output=export)
        size = export.stat().st_size
        floor = cost_of("dd", "if=/dev/zero", f"of={export}", "bs=1M", f"count={size >> 20}", output=export)
        what = f"export {events:,} events"
        yield Figure(what, "ns an event", cost.seconds / events * 1e9, target="at most 500")
        yield Figure(what, "s", cost.seconds, f"writing {size / 1e6:.0f} MB of zeros", floor.seconds)
        yield Figure(what, "MB", cost.megabytes, target="does not grow with the events")
        unwritten = cost_of(optally, "export", capture, "-o", os.devnull)
        yield Figure(f"{what} to {os.devnull}", "ns an event", unwritten.seconds / events * 1e9)
        export.unlink()
        packed = export.with_suffix(".gz")
        cost = cost_of(optally, "export", capture, "-o", packed, output=packed, runs=5)
        yield Figure(f"{what}, gzipped", "ns an event", cost.seconds / events * 1e9, target="at most 250")
        ours, zlibs = packed.stat().st_size / 1e6, size_with_zlib(packed) / 1e6
        yield Figure("the gzipped file", "MB", ours, "zlib at level 1", zlibs, "at most 1.2")
