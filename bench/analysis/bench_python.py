"""The Python package: beside the command, Holistic Trace Analysis and the `nvtx` package."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.tiling import tile_kineto
from bench.analysis.timing import cost_of, file_under, peer_python, scratch
from bench.programs import output_of
from bench.result import Figure, Result, Unmeasured

SOURCE = "kineto_multirank_rank0.json.gz"
RECORDS_IN_SOURCE = 1204
RUNS = 7

# Each prints its own seconds, without the imports: a notebook pays for pandas's once.
IMPORT = """
import time
start = time.perf_counter()
import optally
print(time.perf_counter() - start)
"""
SUMMARY_FRAME = """
import sys, time, optally, pandas, pyarrow
pyarrow.table({"warm": [1]}).to_pandas()
start = time.perf_counter()
optally.load(sys.argv[1]).table("ops").to_pandas()
print(time.perf_counter() - start)
"""
RANGES = """
import sys, time
if sys.argv[1] == "optally":
    from optally import range as annotate
else:
    from nvtx import annotate
def loop():
    start = time.perf_counter()
    for _ in range(200_000):
        with annotate("step"):
            pass
    return (time.perf_counter() - start) / 200_000
print(min(loop() for _ in range(7)))
"""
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


def median_printed(*command: str | Path) -> float:
    return statistics.median(float(output_of(*command)) for _ in range(RUNS))


def measure_ranges(optally: Path) -> Figure:
    ours, theirs = (
        float(output_of(optally, "record", "--", sys.executable, "-c", RANGES, package)) * 1e9
        for package in ("optally", "nvtx")
    )
    return Figure("`with optally.range` under record", "ns", ours, "nvtx.annotate", theirs, "at most 0.5")


def measure_summary(optally: Path, python: Path, trace: Path) -> Figure:
    command = cost_of(optally, "report", trace, "--table", "ops", "--format", "csv", runs=RUNS).seconds
    ours = median_printed(python, "-W", "ignore", "-c", SUMMARY_FRAME, trace)
    what = f"load and a DataFrame of ops, {trace.stat().st_size / 1e6:.1f} MB"
    return Figure(what, "s", ours, "report --table ops", command, "at most 1.1")


def measure(bin_dir: Path) -> Iterator[Result]:
    optally = bin_dir / "optally"
    os.environ["PYTHONPATH"] = os.pathsep.join([str(bin_dir.parent / "python"), os.environ.get("PYTHONPATH", "")])
    yield Figure("import optally", "ms", median_printed(sys.executable, "-c", IMPORT) * 1e3, target="under 50")
    yield measure_ranges(optally)

    source, python = file_under("OPTALLY_TRACES", SOURCE), peer_python("pyarrow")
    if source is None or python is None:
        yield Unmeasured("DataFrames", f"they need {SOURCE} in OPTALLY_TRACES, and pyarrow in OPTALLY_PEERS")
        return
    with scratch(bin_dir) as folder:
        trace = Path(folder) / "trace.json"
        yield measure_summary(optally, python, source)
        for copies in (100, 831):
            tile_kineto(source, copies, trace)
            yield measure_summary(optally, python, trace)

        records = copies * RECORDS_IN_SOURCE
        what = f"a DataFrame of {records:,} GPU records, as a whole process"
        if peer_python("hta") is None:
            yield Unmeasured(what, "Holistic Trace Analysis is not installed in OPTALLY_PEERS")
            return
        ours = cost_of(python, "-c", OUR_RECORDS, trace, str(records))
        theirs = cost_of(python, "-c", HTA_RECORDS, trace, str(records), runs=1)
        yield Figure(what, "s", ours.seconds, "Holistic Trace Analysis", theirs.seconds, "at most 0.05")
        yield Figure(what, "MB", ours.megabytes, "Holistic Trace Analysis", theirs.megabytes, "at most 0.33")
