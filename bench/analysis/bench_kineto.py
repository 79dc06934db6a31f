"""Reporting on a large PyTorch trace, beside Holistic Trace Analysis and DuckDB, and exporting it."""

import gzip
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.tiling import tile_kineto
from bench.analysis.timing import DUCKDB_KERNEL_TOTALS, cost_of, file_under, peer_python, scratch
from bench.programs import output_of
from bench.result import Figure, Result, Unmeasured

SOURCE = "kineto_a100_ddp_nccl.json.gz"
COPIES = 30

HTA = """
import os, sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_dir=os.path.dirname(sys.argv[1])).get_gpu_kernel_breakdown(visualize=False)
"""
PEERS = [
    ("Holistic Trace Analysis", "hta", HTA, "at most 0.02"),
    ("DuckDB", "duckdb", DUCKDB_KERNEL_TOTALS, "at most 0.05"),
]


def gpu_time(optally: Path, trace: Path) -> int:
    return int(json.loads(output_of(optally, "report", trace, "--format", "json"))["summary"]["gpu_ns"])


def measure(bin_dir: Path) -> Iterator[Result]:
    optally = bin_dir / "optally"
    source = file_under("OPTALLY_TRACES", SOURCE)
    if source is None:
        yield Unmeasured("report on a PyTorch trace", f"OPTALLY_TRACES does not name a folder with {SOURCE}")
        return
    yield Figure("report on the trace itself", "s", cost_of(optally, "report", source).seconds)
    with scratch(bin_dir) as folder:
        trace = Path(folder) / "trace.json"
        events = tile_kineto(source, COPIES, trace)
        assert gpu_time(optally, trace) == COPIES * gpu_time(optally, source)
        what = f"report on {trace.stat().st_size / 1e6:.0f} MB, {events:,} events"
        ours = cost_of(optally, "report", trace, runs=5)
        yield Figure(what, "MB", ours.megabytes, target="under 200")
        for name, module, code, target in PEERS:
            python = peer_python(module)
            if python is None:
                yield Unmeasured(f"{what}, beside {name}", "it is not installed in OPTALLY_PEERS")
                continue
            theirs = cost_of(python, "-c", code, trace, runs=1)
            yield Figure(what, "s", ours.seconds, f"{name} ({theirs.megabytes:.0f} MB)", theirs.seconds, target)

        packed = trace.with_suffix(".gz")
        with trace.open("rb") as plain, gzip.open(packed, "wb", compresslevel=6) as out:
            shutil.copyfileobj(plain, out)
        yield Figure("the same, gzipped", "s", cost_of(optally, "report", packed).seconds, "plain", ours.seconds)
        export = Path(folder) / "export.json"
        exported = cost_of(optally, "export", trace, "-o", export, output=export)
        yield Figure("load and export it", "ns an event", exported.seconds / events * 1e9, target="at most 500")

        tile_kineto(source, 10 * COPIES, trace)
        large = cost_of(optally, "report", trace)
        yield Figure("ten times the size", "s", large.seconds, "one time", ours.seconds, "about 10")
        yield Figure("ten times the size", "MB", large.megabytes, target="under 512")
