"""Makes large inputs by laying copies of a real trace end to end, so that every total is a multiple of its own."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

ID_STEP = 10**7
ID_KEYS = ("id", "correlation", "External id", "Ev Idx", "Python id", "Python parent id", "Sequence number")


def as_template(event: dict[str, Any]) -> tuple[str, int, list[int]]:
    """The event's JSON with a % field for its time and each id, then the time in nanoseconds, and the ids."""
    ids = []
    for holder, key in [(event, "id"), *((event.get("args", {}), key) for key in event.get("args", {}))]:
        if key in ID_KEYS and holder.get(key):
            ids.append(holder[key])
            holder[key] = "\0"
    nanos = int(event.pop("ts") * 1000)
    text = json.dumps(event, default=float).replace("%", "%%").replace(r'"\u0000"', "%d")
    return text[:-1] + ', "ts": %d.%03d}', nanos, ids


def tile_kineto(source: Path, copies: int, target: Path) -> int:
    """Returns the number of events."""
    trace = json.loads(gzip.decompress(source.read_bytes()), parse_float=Decimal)
    events = trace.pop("traceEvents")
    names = [event for event in events if event["ph"] == "M"]
    timed = [event for event in events if event["ph"] != "M"]
    period = int(1000 * (max(e["ts"] + e.get("dur", 0) for e in timed) - min(e["ts"] for e in timed))) + 10**6
    templates = [as_template(event) for event in timed]
    with target.open("w") as out:
        out.write(json.dumps({**trace, "traceEvents": names}, default=float).removesuffix("]}"))
        for copy in range(copies):
            out.writelines(
                ",\n" + text % (*[number + copy * ID_STEP for number in ids], *divmod(nanos + copy * period, 1000))
                for text, nanos, ids in templates
            )
        out.write("]}\n")
    return len(names) + copies * len(timed)


def tile_tables(source: Path, copies: int, target: Path, kinds: list[str]) -> int:
    """Tiles CUPTI's tables of these kinds in a SQLite file, and returns the number of their rows."""
    shutil.copyfile(source, target)
    with closing(sqlite3.connect(target)) as database, database:
        database.execute("PRAGMA journal_mode = OFF")
        span = "SELECT max(end) - min(start) + 1000000000, max(correlationId) FROM CUPTI_ACTIVITY_KIND_RUNTIME"
        period, last_id = database.execute(span).fetchone()
        steps = {"start": period, "end": period, "timestamp": period, "correlationId": last_id, "id": 10**6}
        copied = {"_id_": "NULL", **{name: f"{name} + :copy * {step}" for name, step in steps.items()}}
        rows = 0
        for kind in kinds:
            table = f"CUPTI_ACTIVITY_KIND_{kind}"
            columns = ", ".join(copied.get(row[1], row[1]) for row in database.execute(f"PRAGMA table_info({table})"))
            (count,) = database.execute(f"SELECT count(*) FROM {table}").fetchone()
            database.executemany(
                f"INSERT INTO {table} SELECT {columns} FROM {table} ORDER BY rowid LIMIT {count}",
                [{"copy": copy} for copy in range(1, copies)],
            )
            rows += count * copies
    return rows


def tile_nvprof(source: Path, copies: int, target: Path) -> int:
    """Returns the number of calls, records and markers."""
    return tile_tables(source, copies, target, ["RUNTIME", "CONCURRENT_KERNEL", "MEMCPY", "MEMSET", "MARKER"])


def tile_nsys(source: Path, copies: int, target: Path) -> int:
    """Returns the number of calls and records."""
    return tile_tables(source, copies, target, ["RUNTIME", "KERNEL", "MEMCPY"])
