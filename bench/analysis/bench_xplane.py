"""The operator table of a large XPlane profile, beside XProf's."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.analysis.protobuf import bytes_in, field, fields, integer_in
from bench.analysis.timing import cost_of, file_under, peer_python, scratch
from bench.programs import output_of
from bench.result import Figure, Result, Unmeasured

SOURCES = [("other-tools/tensorflow2_gpu.xplane.pb", 100), ("other-tools/jax_mi300.xplane.pb", 500)]

XPROF = """
import sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
table, _ = xspace_to_tool_data([sys.argv[1]], "framework_op_stats", {"use_saved_result": False})
assert b"Device" in table
"""

# The stats that tie events together, which must differ between the copies.
IDS = {b"correlation_id", b"group_id", b"id", b"parent_id", b"_p", b"_c"}
PERIOD_PS = 4 * 10**12


def tile_event(event: bytes, ids: set[int], copies: int) -> list[bytes]:
    fixed, offset, changing = b"", 0, []
    for number, integer, data, whole in fields(event):
        if number == 2:
            offset = integer
        elif number == 4 and integer_in(data, 1) in ids and (value := list(fields(data))[-1])[0] in (3, 4):
            changing.append((field(1, integer_in(data, 1)), value[0], value[1]))
        else:
            fixed += whole
    return [
        field(2, offset + copy * PERIOD_PS)
        + fixed
        + b"".join(field(4, stat + field(kind, value + copy * 10_000)) for stat, kind, value in changing)
        for copy in range(copies)
    ]


def tile_plane(plane: bytes, copies: int) -> tuple[bytes, int]:
    ids = {integer_in(entry, 1) for entry in bytes_in(plane, 5) if IDS & set(bytes_in(bytes_in(entry, 2)[0], 2))}
    parts, count = [], 0
    for number, _, line, whole in fields(plane):
        if number != 3:
            parts.append(whole)
        else:
            tiled = [tile_event(event, ids, copies) for event in bytes_in(line, 4)]
            header = b"".join(part for inner, _, _, part in fields(line) if inner != 4)
            parts.append(
                field(3, header + b"".join(field(4, event[copy]) for copy in range(copies) for event in tiled))
            )
            count += copies * len(tiled)
    return b"".join(parts), count


def tile_xplane(source: Path, copies: int, target: Path) -> int:
    """Returns how many events it wrote."""
    events = 0
    with target.open("wb") as out:
        for number, _, data, whole in fields(source.read_bytes()):
            plane, count = tile_plane(data, copies) if number == 1 else (b"", 0)
            out.write(field(1, plane) if number == 1 else whole)
            events += count
    return events


def gpu_time(optally: Path, trace: Path) -> int:
    return int(json.loads(output_of(optally, "report", trace, "--format", "json"))["summary"]["gpu_ns"])


def measure(bin_dir: Path) -> Iterator[Result]:
    optally = bin_dir / "optally"
    python = peer_python("xprof")
    for name, copies in SOURCES:
        source = file_under("OPTALLY_TRACES", name)
        if source is None or python is None:
            yield Unmeasured(
                "operators of an XPlane file", f"it needs {name} in OPTALLY_TRACES, and xprof in OPTALLY_PEERS"
            )
            continue
        with scratch(bin_dir) as folder:
            trace = Path(folder).resolve() / "host.xplane.pb"
            events = tile_xplane(source, copies, trace)
            assert gpu_time(optally, trace) == copies * gpu_time(optally, source)
            what = f"operators of {source.name}, tiled to {trace.stat().st_size / 1e6:.0f} MB and {events:,} events"
            ours = cost_of(optally, "report", trace, "--table", "ops", "--format", "json", runs=5)
            theirs = cost_of(python, "-c", XPROF, trace, runs=1)
            yield Figure(what, "s", ours.seconds, "XProf", theirs.seconds, "at most 0.2")
            yield Figure("the same", "MB", ours.megabytes, "XProf", theirs.megabytes)
            yield Figure(
                "the default report", "s", cost_of(optally, "report", trace).seconds, "operators", ours.seconds
            )
