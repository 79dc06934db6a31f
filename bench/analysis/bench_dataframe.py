"""A DataFrame of GPU records, beside Holistic Trace Analysis, which takes 13 minutes and 10 GB for a million."""

from collections.abc import Iterator
from pathlib import Path

from bench.analysis.bench_python import SOURCE, use_built_package
from bench.analysis.tiling import tile_kineto
from bench.analysis.timing import cost_of, file_under, peer_python, scratch
from bench.result import Figure, Result, Unmeasured

RECORDS_IN_SOURCE = 1204
# The peer's time grows faster than the trace, so the larger size alone would flatter us.
COPIES = [83, 831]

OUR_RECORDS = """
import sys, optally
assert len(optally.load(sys.argv[1]).table("gpu_trace").to_pandas()) == int(sys.argv[2])
"""
HTA_RECORDS = """
import os, sys
from hta.trace_analysis import TraceAnalysis
frame = TraceAnalysis(trace_dir=os.path.dirname(sys.argv[1]), include_last_profiler_step=True).t.get_trace(0)
assert len(frame[frame["stream"] != -1]) >= 0.99 * int(sys.argv[2])
"""


def compare(python: Path, trace: Path, records: int) -> Iterator[Figure]:
    what = f"a DataFrame of {records:,} GPU records, as a whole process"
    ours = cost_of(python, "-c", OUR_RECORDS, trace, str(records))
    theirs = cost_of(python, "-c", HTA_RECORDS, trace, str(records), runs=1)
    yield Figure(what, "s", ours.seconds, "Holistic Trace Analysis", theirs.seconds, "at most 0.05 for a million")
    yield Figure(what, "MB", ours.megabytes, "Holistic Trace Analysis", theirs.megabytes, "at most 0.33 for a million")


def measure(bin_dir: Path) -> Iterator[Result]:
    source, python = file_under("OPTALLY_TRACES", SOURCE), peer_python("hta")
    if source is None or python is None:
        yield Unmeasured("GPU records", f"it needs {SOURCE} in OPTALLY_TRACES, and hta in OPTALLY_PEERS")
        return
    use_built_package(bin_dir)
    with scratch(bin_dir) as folder:
        trace = Path(folder) / "trace.json"
        for copies in COPIES:
            tile_kineto(source, copies, trace)
            yield from compare(python, trace, copies * RECORDS_IN_SOURCE)
