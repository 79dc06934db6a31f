"""Long work leaves the GIL, shows progress, stops at Ctrl-C and streams in bounded memory."""

import os
import subprocess
import sys

import duckdb
import optally
import pyarrow
import pytest

RANGES = 1_500_000


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.optally"
    code = f"""
import optally
with optally.profile() as profile:
    for _ in range({RANGES}):
        with optally.range("a range with a name of the usual length"):
            pass
profile.save({str(path)!r})"""
    subprocess.run([sys.executable, "-c", code], check=True)
    return path


def test_two_streams_of_one_report_run_at_once(capture):
    table = optally.load(capture).table("range_trace")
    first, second = (pyarrow.RecordBatchReader.from_stream(table) for _ in range(2))
    assert first.read_next_batch() == second.read_next_batch()
    first.close()
    assert duckdb.sql("SELECT count(*) FROM second").fetchone()[0] < RANGES
    assert duckdb.sql('SELECT count(*) FROM "table"').fetchone() == (RANGES,)


def test_to_parquet_holds_only_a_few_batches(script, capture):
    """The whole table is over 200 MB in Arrow."""
    printed = script(f"""
        import resource, optally, pyarrow.parquet
        report = optally.load({str(capture)!r})
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        report.to_parquet("out", tables="range_trace")
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
        print(pyarrow.parquet.read_metadata("out/range_trace.parquet").num_rows)
    """)
    kilobytes, rows = map(int, printed.split())
    assert (kilobytes < 120_000, rows) == (True, RANGES), kilobytes


ENDLESS_TRACE = """
import io, json, os, signal, sys, threading, optally
from tests.cli.made_up import launch

class Terminal(io.StringIO):
    def isatty(self):
        return True
sys.stderr = Terminal()

def feed():
    # It is Python, so the load goes on only if the GIL is free. Ctrl-C comes once there is progress to see.
    events = (json.dumps(launch("aten::mm", 1000, 5, 1))[1:-1] + ",") * 200
    interrupted = False
    try:
        with open("pipe", "w") as pipe:
            pipe.write('{"schemaVersion": 1, "traceEvents": [')
            while True:
                pipe.write(events)
                if "% pipe" in sys.stderr.getvalue() and not interrupted:
                    interrupted = True
                    os.kill(os.getpid(), signal.SIGINT)
    except BrokenPipeError:
        pass

signal.signal(signal.SIGINT, signal.default_int_handler)
os.mkfifo("pipe")
threading.Thread(target=feed, daemon=True).start()
try:
    optally.load("pipe")
except KeyboardInterrupt:
    print("interrupted, and the line is cleared:", sys.stderr.getvalue().endswith(" " * 79 + "\\r"))
"""


def test_ctrl_c_stops_a_load_that_would_never_end(script, root):
    printed = script(ENDLESS_TRACE, PYTHONPATH=f"{os.environ['PYTHONPATH']}:{root}")
    assert printed == "interrupted, and the line is cleared: True\n"


@pytest.mark.parametrize("read", ["table.to_arrow()", "polars.DataFrame(table)", "report.to_parquet('out')"])
def test_ctrl_c_stops_a_stream(script, capture, read):
    """The alarm stands in for Ctrl-C. It comes long before the 12 million rows end."""
    printed = script(f"""
        import glob, signal, optally, polars, pyarrow.parquet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        report = optally.load([{str(capture)!r}] * 8, tables="range_trace")
        table = report.table("range_trace")
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            {read}
            print("finished")
        except (KeyboardInterrupt, polars.exceptions.ComputeError) as error:
            print("KeyboardInterrupt" in repr(error), glob.glob("out/*", include_hidden=True))
    """)
    assert printed == "True []\n"


def test_a_signal_handler_can_end_a_conversion(script, capture):
    printed = script(f"""
        import signal, sys, optally, pyarrow.parquet
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(143))
        write = pyarrow.parquet.ParquetWriter.write_batch
        def write_and_set_alarm(writer, batch):
            write(writer, batch)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        pyarrow.parquet.ParquetWriter.write_batch = write_and_set_alarm
        try:
            optally.to_parquet({str(capture)!r}, "out", tables="range_trace")
        except SystemExit as error:
            print(error.code)
    """)
    assert printed == "143\n"


@pytest.mark.parametrize("work", ["optally.load(path)", "read_a_batch()"])
def test_python_exits_cleanly_beside_a_daemon_thread(script, capture, work):
    printed = script(f"""
        import ctypes, threading, time, optally
        path = {str(capture)!r}
        table = optally.load(path).table("ranges")
        pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
        pointer_in.argtypes, pointer_in.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.POINTER(ctypes.c_void_p)

        # Through Arrow's C interface, since pyarrow's reader aborts in a daemon thread with any table.
        def read_a_batch():
            capsule, batch = table.__arrow_c_stream__(), (ctypes.c_void_p * 10)()
            stream = pointer_in(capsule, b"arrow_array_stream")
            get_next = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(stream[1])
            assert get_next(stream, batch) == 0 and batch[0] > 0
            release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(batch[8])
            release(batch)

        def loop():
            while True:
                {work}
        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        time.sleep(0.3)
        print(thread.is_alive())
    """)
    assert printed == "True\n"


def test_a_forked_child_exits_with_a_stream_open(script, capture):
    printed = script(f"""
        import os, sys, optally, pyarrow
        stream = pyarrow.RecordBatchReader.from_stream(optally.load({str(capture)!r}).table("range_trace"))
        stream.read_next_batch()
        with optally.profile():
            if os.fork() == 0:
                del stream
                sys.exit(0)
        print(os.wait()[1])
    """)
    assert printed == "0\n"
