"""Reporting on and exporting 256 ranks: PyTorch traces beside Holistic Trace Analysis, and captures."""

import gzip
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.timing import cost_of, file_under, peer_python, scratch
from bench.programs import output_of
from bench.result import Figure, Result, Unmeasured

SOURCE = "kineto_multirank_rank0.json.gz"
FEW, MANY = 16, 256
STEPS = 200
FLAT = "does not grow with the ranks"

HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
assert len(TraceAnalysis(trace_dir=sys.argv[1]).get_comm_comp_overlap(visualize=False)) > 1
"""


def scaling(what: str, *command: str | Path, few: Path, many: Path) -> Iterator[Result]:
    small, large = cost_of(*command, few), cost_of(*command, many)
    yield Figure(what, "s", large.seconds, f"{FEW} ranks", small.seconds, f"at most {MANY // FEW}")
    yield Figure(what, "MB", large.megabytes, f"{FEW} ranks", small.megabytes, FLAT)


def ranks_in(optally: Path, path: Path) -> int:
    return len(
        json.loads(output_of(optally, "report", path, "--table", "ranks", "--format", "json"))["tables"]["ranks"]
    )


def captures(bin_dir: Path, folder: Path) -> Iterator[Result]:
    optally, make = bin_dir / "optally", bin_dir / "bench_make_capture"
    events = int(output_of(make, folder / "one", STEPS).split()[0])
    for count in (FEW, MANY):
        output_of(make, folder / f"shared{count}", STEPS, count)
        (folder / f"apart{count}").mkdir()
        for rank in range(count):
            os.link(folder / "one", folder / f"apart{count}" / str(rank))
    for kind, how in (("apart", "captures"), ("shared", "processes in one capture")):
        few, many = folder / f"{kind}{FEW}", folder / f"{kind}{MANY}"
        assert ranks_in(optally, many) == MANY
        yield from scaling(f"report on {MANY} {how}, {MANY * events:,} events", optally, "report", few=few, many=many)
    apart = cost_of(optally, "report", folder / f"apart{MANY}").seconds
    output_of(make, folder / "crowded", STEPS, MANY, 8)
    for name, how in ((f"shared{MANY}", "a GPU each"), ("crowded", "8 GPUs")):
        together = cost_of(optally, "report", folder / name).seconds
        yield Figure(f"one capture of {MANY} processes on {how}", "s", together, "separate files", apart, "at most 2")


def pytorch_traces(optally: Path, source: Path, folder: Path) -> Iterator[Result]:
    text = gzip.decompress(source.read_bytes())
    few, many = folder / "few", folder / "many"
    few.mkdir()
    many.mkdir()
    for rank in range(MANY):
        path = many / f"rank{rank}.json.gz"
        path.write_bytes(gzip.compress(re.sub(rb'"rank": ?0', b'"rank": %d' % rank, text, count=1), compresslevel=1))
        if rank < FEW:
            os.link(path, few / path.name)
    assert ranks_in(optally, many) == MANY
    what = f"{MANY} PyTorch traces, {MANY * len(text) / 1e6:.0f} MB unpacked"
    yield from scaling(f"report on {what}", optally, "report", few=few, many=many)
    yield from scaling(f"export {what}", optally, "export", "-o", os.devnull, few=few, many=many)
    if python := peer_python("hta"):
        ours, theirs = cost_of(optally, "report", many), cost_of(python, "-c", HTA, many, runs=1)
        yield Figure(f"report on {what}", "s", ours.seconds, "Holistic Trace Analysis", theirs.seconds, "at most 0.5")
    else:
        yield Unmeasured(f"report on {what}, beside Holistic Trace Analysis", "it is not installed in OPTALLY_PEERS")


def measure(bin_dir: Path) -> Iterator[Result]:
    with scratch(bin_dir) as folder:
        yield from captures(bin_dir, Path(folder))
        if source := file_under("OPTALLY_TRACES", SOURCE):
            yield from pytorch_traces(bin_dir / "optally", source, Path(folder))
        else:
            yield Unmeasured("report on PyTorch traces", f"OPTALLY_TRACES does not name a folder with {SOURCE}")
