"""Reporting on a large Nsight Systems export, beside SQLite's own totals of its kernels."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.tiling import tile_nsys
from bench.analysis.timing import cost_of, file_under, scratch
from bench.programs import output_of
from bench.result import Figure, Result, Unmeasured

SOURCE = "nsys_a100_transformer.sqlite"
COPIES = 200

GROUP_BY = """
import sqlite3, sys
assert sqlite3.connect(sys.argv[1]).execute('''
    SELECT demangledName, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL
    GROUP BY 1 ORDER BY 3 DESC''').fetchall()
"""


def measure(bin_dir: Path) -> Iterator[Result]:
    source = file_under("OPTALLY_TRACES", SOURCE)
    if source is None:
        yield Unmeasured("report on an nsys export", f"OPTALLY_TRACES does not name a folder with {SOURCE}")
        return
    report: list[str | Path] = [bin_dir / "optally", "report", "--format", "json"]

    def gpu_time(trace: Path) -> int:
        return int(json.loads(output_of(*report, trace))["summary"]["gpu_ns"])

    with scratch(bin_dir) as folder:
        trace = Path(folder) / "trace.sqlite"
        what = f"every summary table of {tile_nsys(source, COPIES, trace):,} rows"
        assert gpu_time(trace) == COPIES * gpu_time(source)
        ours, theirs = cost_of(*report, trace, runs=5), cost_of(sys.executable, "-S", "-c", GROUP_BY, trace, runs=5)
        yield Figure(what, "s", ours.seconds, "SQLite's GROUP BY over the kernels", theirs.seconds, "at most 2")
        yield Figure(what, "MB", ours.megabytes, target="under 200")

        tile_nsys(source, 10 * COPIES, trace)
        assert gpu_time(trace) == 10 * COPIES * gpu_time(source)
        large = cost_of(*report, trace)
        yield Figure("ten times the size", "s", large.seconds, "one time", ours.seconds, "about 10")
        yield Figure("ten times the size", "MB", large.megabytes, target="under 512")
