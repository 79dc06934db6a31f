"""Made-up profiles of JAX and TensorFlow 2, in both of their formats. Times are in microseconds."""

import gzip
import json
from typing import NamedTuple

from bench.analysis.protobuf import field


class Event(NamedTuple):
    name: str
    start: float
    duration: float
    stats: dict


def event(name, start, duration, /, **stats):
    return Event(name, start, duration, stats)


def launch(number, kernel, start, duration, api=None, **stats):
    """A call of 2 us, and its kernel 10 us later."""
    details = {} if kernel.startswith("Mem") else {"kernel_details": "regs:32 grid:4,1,1 block:128,1,1"}
    call = event(api or kernel, start, 2, correlation_id=number)
    return call, event(kernel, start + 10, duration, correlation_id=number, **details, **stats)


def gpu_planes(launches, host=()):
    return {
        "/host:CPU": {"python": [*host, *(call for call, _ in launches if call)]},
        "/device:GPU:0": {"Stream #7(Compute)": [record for _, record in launches if record]},
    }


def plane(name, lines, programs=None):
    event_ids, stat_ids = {}, {}

    def number_of(ids, text):
        return ids.setdefault(text, len(ids) + 1)

    def stat(key, value):
        # XLA stores a text that may come again as the name of another stat.
        written = field(7, number_of(stat_ids, value)) if isinstance(value, str) else field(4, value)
        return field(1, number_of(stat_ids, key)) + written

    def write_event(item):
        times = field(2, round(item.start * 1e6)) + field(3, round(item.duration * 1e6))
        stats = b"".join(field(4, stat(*pair)) for pair in item.stats.items())
        return field(4, field(1, number_of(event_ids, item.name)) + times + stats)

    def entries(number, items):
        return b"".join(field(number, field(1, key) + field(2, field(1, key) + value)) for key, value in items)

    written = b"".join(
        field(3, field(1, index) + field(2, line) + field(3, 1000) + b"".join(map(write_event, events)))
        for index, (line, events) in enumerate(lines.items(), 1)
    )
    types = [(key, field(2, text)) for text, key in event_ids.items()]
    for key, (text, proto) in enumerate((programs or {}).items(), len(types) + 1):
        types.append((key, field(2, text) + field(5, field(1, number_of(stat_ids, "Hlo Proto")) + field(6, proto))))
    stat_types = [(key, field(2, text)) for text, key in stat_ids.items()]
    return field(1, field(2, name) + written + entries(4, types) + entries(5, stat_types))


def hlo_program(**op_names):
    """A program of fusions. An underscore before a final digit stands for a dot."""
    names = {name[:-2] + "." + name[-1] if name[-1].isdigit() else name: scope for name, scope in op_names.items()}
    fusions = [field(1, name) + field(2, "fusion") + field(7, field(2, scope)) for name, scope in names.items()]
    return field(1, field(3, b"".join(field(2, fusion) for fusion in fusions) + field(5, 1)))


def write_xplane(path, planes, programs=None, warnings=()):
    """`planes` has each plane's lines by name, and those have their events."""
    metadata = plane("/host:metadata", {}, programs) if programs else b""
    written = b"".join(plane(name, lines) for name, lines in planes.items())
    path.write_bytes(metadata + written + b"".join(field(3, text) for text in warnings))
    return path


def write_json(path, planes):
    metadata, events = [], []
    for pid, (name, lines) in enumerate(planes.items(), 1):
        metadata.append({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}})
        for tid, (line, items) in enumerate(lines.items(), 1):
            metadata.append({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": line}})
            for item in items:
                args = {key: str(value) for key, value in item.stats.items()}
                shown = item.name
                # TensorFlow's ops are displayed by their type.
                if ":" in item.name and ": " not in item.name and "::" not in item.name:
                    shown, args["long_name"] = item.name.split(":")[1], item.name
                times = {"ts": item.start + 1, "dur": item.duration}
                events.append({"ph": "X", "pid": pid, "tid": tid, **times, "name": shown, "args": args})
    path.write_bytes(gzip.compress(json.dumps({"traceEvents": [*metadata, *events, {}]}).encode()))
    return path
