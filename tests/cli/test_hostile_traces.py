"""Traces that are past a limit, or made to do harm. Each runs under a cap on memory and on processor time."""

import gzip
import json
import os
import resource
import shutil
import sqlite3
import string
import struct
from contextlib import closing

import pytest

from tests.cli.made_up import NVTX, STRINGS, A, database


def capped(seconds=10):
    # Processor time, which a busy machine does not stretch.
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (384 << 20, 384 << 20))


@pytest.fixture
def refusal(optally):
    return lambda path, **env: optally("report", path, status=2, env=env, preexec_fn=lambda: capped(4)).stderr


@pytest.fixture
def ranges_in(optally):
    return lambda path: [row["name"] for row in optally.json("report", path, preexec_fn=capped)["tables"]["ranges"]]


def event(category="cpu_op", **fields):
    return json.dumps({"ph": "X", "cat": category, "name": "x", "pid": 1, "tid": 1, "ts": 1, "dur": 1, **fields})


FILLER = ",".join([event()] * 8000)
DEEP = '{"ph": "M", "name": "thread_name", "args": {"name": ' + "[" * 40_000 + "]" * 40_000 + "}}"
JSON_PAST_LIMITS = {
    "deep": (f"[{DEEP}]", "limit of 256"),
    "deep and late": (f"[{FILLER},{DEEP},{FILLER}]", "limit of 256"),
    "long in all": (f"[{','.join([event('other', dur=3e13)] * 200)}]", "146 years"),
    "queued long": (
        f"[{event('cuda_runtime', args={'correlation': 1})}"
        + f",{event('kernel', ts=4e15, args={'correlation': 1})}" * 3
        + "]",
        "146 years",
    ),
    "many idle GPUs": (f"[{event('kernel')},{event('kernel', ts=4e15, args={'device': 2})}]", "146 years"),
    "too long to export": (f"[{event(ts=0)},{event(ts=2**62 // 1000 - 10)}]", "146 years"),
    "copies": (f"[{event('gpu_memcpy', args={'bytes': -1})}]", "4 EiB"),
    "huge number": ('{"baseTimeNanoseconds": 1e300, "traceEvents": []}', 'byte 1: "baseTimeNanoseconds": 1e+300'),
}


@pytest.mark.parametrize("case", JSON_PAST_LIMITS)
def test_json_past_a_limit(refusal, tmp_path, case):
    text, message = JSON_PAST_LIMITS[case]
    (tmp_path / "trace").write_text(text)
    assert message in refusal(tmp_path / "trace")


def test_a_name_that_doubles_with_each_back_reference_stays_mangled(optally, tmp_path):
    name = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in string.digits + string.ascii_uppercase)
    (tmp_path / "trace").write_text(f"[{event('kernel', name=name)}]")
    assert optally.json("report", tmp_path / "trace", preexec_fn=capped)["tables"]["gpu"][0]["name"] == name


def test_an_impossible_size_is_unknown(optally, root, tmp_path):
    export = (root / "tests/fuzz/seeds/trace_json/export.json").read_text()
    (tmp_path / "trace").write_text(export.replace('"bytes":64', f'"bytes":{2**63 - 1}'))
    assert '"bytes":null,"storage":1' in optally("export", tmp_path / "trace", "-o", "/dev/stdout").stdout


def test_a_string_that_inflates_without_end(refusal, tmp_path):
    (tmp_path / "trace").write_bytes(gzip.compress(b'[{"name": "') + gzip.compress(b"x" * (1 << 20)) * 4000)
    assert "at byte 1 is over the limit of 64 MiB" in refusal(tmp_path / "trace")


def test_a_trace_that_does_not_fit_in_memory_and_has_no_room_on_disk(refusal, tmp_path):
    kernels = ",".join([event("kernel", name="")] * 10_000).encode()
    (tmp_path / "trace").write_bytes(gzip.compress(b"[") + gzip.compress(kernels + b",") * 4000)
    assert "not enough memory" in refusal(tmp_path / "trace", TMPDIR=str(tmp_path / "missing"))


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "50% é?#").mkdir()
    return database(tmp_path / "50% é?#/profile", StringIds=STRINGS, NVTX_EVENTS=(NVTX, (59, 1, None, "a", None, A, 0)))


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def state_of(folder):
    """The folder's own time shows a file that came and went, even to root, whom no permission stops."""
    return folder.stat().st_mtime_ns, {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.parametrize("journal", ["delete", "wal", "wal with rows"])
def test_a_database_and_its_folder_are_left_as_they_are(ranges_in, profile, journal, writable):
    folder = profile.parent.with_name("copy")
    with closing(sqlite3.connect(profile, isolation_level=None)) as writer:
        writer.execute(f"PRAGMA journal_mode = {journal.split()[0]}")
        writer.execute("UPDATE NVTX_EVENTS SET text = 'b'")
        if journal != "wal with rows":
            writer.close()
        shutil.copytree(profile.parent, folder, ignore=shutil.ignore_patterns("*-shm"))
    os.utime(folder, ns=(0, 0))
    folder.chmod(0o755 if writable else 0o555)
    before = state_of(folder)
    assert ranges_in(folder / "profile") == ["b"]
    assert state_of(folder) == before


def test_a_database_in_the_middle_of_a_write_is_refused_and_not_rolled_back(refusal, profile):
    with closing(sqlite3.connect(profile, isolation_level=None)) as writer:
        writer.executescript("PRAGMA cache_size = 1; BEGIN; INSERT INTO StringIds VALUES (9, zeroblob(1000000))")
        folder = shutil.copytree(profile.parent, profile.parent.with_name("copy"))
    before = state_of(folder)
    assert "writer has not finished" in refusal(folder / "profile")
    assert state_of(folder) == before


ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x AS name, x AS pid FROM n"


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE VIEW PROCESSES AS {ENDLESS}",
        f"CREATE VIEW pragma_table_info AS {ENDLESS}",
        "CREATE TRIGGER wipe AFTER UPDATE ON NVTX_EVENTS BEGIN DELETE FROM NVTX_EVENTS; END",
        "CREATE TABLE TARGET_INFO_GPU (id); INSERT INTO TARGET_INFO_GPU VALUES (0);"
        "ALTER TABLE TARGET_INFO_GPU ADD name AS (hex(zeroblob(400000000)))",
        "PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES"
        "('table', 'PROCESSES', 'PROCESSES', 0, 'CREATE VIRTUAL TABLE PROCESSES USING dbstat')",
    ],
    ids=["view", "view named as a pragma", "trigger", "generated column", "virtual table"],
)
def test_a_databases_own_code_does_not_run(ranges_in, profile, script):
    run_sql(profile, script)
    assert ranges_in(profile) == ["a"]


def test_a_value_past_the_limit(refusal, profile):
    run_sql(profile, "PRAGMA synchronous = OFF; INSERT INTO StringIds VALUES (9, zeroblob(65 << 20))")
    assert "limit of 64 MiB" in refusal(profile)
    profile.unlink()


def make_first_table_endless(profile):
    """It gets eight levels of inner pages, each with 200 pointers to the next, above its one leaf."""
    data = bytearray(profile.read_bytes())
    size = int.from_bytes(data[16:18], "big")
    first = len(data) // size + 1

    def inner(child):
        head = struct.pack(">BHHHBI", 5, 0, 200, size - 5, 0, child) + struct.pack(">H", size - 5) * 200
        return head.ljust(size - 5, b"\0") + struct.pack(">IB", child, 1)

    leaf = data[size : 2 * size]
    data[size : 2 * size] = inner(first)
    data += b"".join(inner(first + level) for level in range(1, 8)) + leaf
    data[28:32] = (len(data) // size).to_bytes(4, "big")
    profile.write_bytes(data)


def test_pages_that_make_a_table_without_end(refusal, profile):
    make_first_table_endless(profile)
    assert "more rows than fit" in refusal(profile)


def test_an_endless_table_that_is_only_counted_costs_only_its_count(optally, tmp_path):
    ranges = (NVTX, (59, 1, 2, "a", None, A, 0))
    profile = database(tmp_path / "profile", OSRT_API=("start", (1,)), StringIds=STRINGS, NVTX_EVENTS=ranges)
    make_first_table_endless(profile)
    export = json.loads(optally("export", profile, "-o", "/dev/stdout", preexec_fn=capped).stdout)
    assert "ignored events is too low" in export["optallyLosses"]["notes"][0]
    assert export["traceEvents"][-1]["name"] == "a"
