"""The Python package, beside the command and the `nvtx` package."""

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
optally.load(sys.argv[1], tables=sys.argv[2:]).table("ops").to_pandas()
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


def median_printed(*command: str | Path) -> float:
    return statistics.median(float(output_of(*command)) for _ in range(RUNS))


def measure_ranges(optally: Path) -> Figure:
    ours, theirs = (
        float(output_of(optally, "record", "--", sys.executable, "-c", RANGES, package)) * 1e9
        for package in ("optally", "nvtx")
    )
    return Figure("`with optally.range` under record", "ns", ours, "nvtx.annotate", theirs, "at most 0.5")


def measure_summary(optally: Path, python: Path, trace: Path) -> Iterator[Figure]:
    for tables, options in ([], []), (["ops"], ["--table", "ops"]):
        command = cost_of(optally, "report", trace, "--format", "json", *options, runs=RUNS).seconds
        ours = median_printed(python, "-W", "ignore", "-c", SUMMARY_FRAME, trace, *tables)
        what = f"load(tables={tables}) and a DataFrame of ops, {trace.stat().st_size / 1e6:.1f} MB"
        yield Figure(what, "s", ours, " ".join(["report", *options]), command, "at most 1.1")


def use_built_package(bin_dir: Path) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join([str(bin_dir.parent / "python"), os.environ.get("PYTHONPATH", "")])


def measure(bin_dir: Path) -> Iterator[Result]:
    optally = bin_dir / "optally"
    use_built_package(bin_dir)
    yield Figure("import optally", "ms", median_printed(sys.executable, "-c", IMPORT) * 1e3, target="under 50")
    yield measure_ranges(optally)

    source, python = file_under("OPTALLY_TRACES", SOURCE), peer_python("pyarrow")
    if source is None or python is None:
        yield Unmeasured("DataFrames", f"they need {SOURCE} in OPTALLY_TRACES, and pyarrow in OPTALLY_PEERS")
        return
    yield from measure_summary(optally, python, source)
    with scratch(bin_dir) as folder:
        trace = Path(folder) / "trace.json"
        for copies in (100, 831):
            tile_kineto(source, copies, trace)
            yield from measure_summary(optally, python, trace)
