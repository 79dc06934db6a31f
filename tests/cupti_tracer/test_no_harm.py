"""Under `optally record` a program runs and ends as it does alone, whatever happens to its capture."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest


def test_a_main_that_leaves_by_pthread_exit_ends_with_its_last_thread(record, optally, awkward):
    report = record(awkward, "leave-main")
    assert report.process.stdout == "exited\n"
    assert report.calls() == {"main": 1, "worker": 1}
    assert report.summary["complete"]
    assert optally("record", "--paused", "--", awkward, "leave-main").stdout == "exited\n"


DAMAGE = {
    "truncate": lambda path: os.truncate(path, 0),
    "overwrite": lambda path: path.write_bytes(b"\xff" * 2_000_000),
    "delete": Path.unlink,
    "move": lambda path: path.rename(path.with_name("moved")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_done_to_the_capture_reaches_the_program(start, report, awkward, capture, damage):
    running = start("record", "-o", capture, "--", awkward, "halves").ready()
    DAMAGE[damage](capture)
    result = running.finish(status=2)
    assert result.stdout == "survived\n"
    assert "was moved, deleted or overwritten" in result.stderr
    assert "no process" not in result.stderr
    assert capture.exists() == (damage in ("truncate", "overwrite"))
    if damage == "move":
        assert report(capture.with_name("moved")).calls() == {"before": 20_000, "after": 200_000}


def test_a_capture_that_is_cut_in_half_is_incomplete(start, report, awkward, capture):
    running = start("record", "-o", capture, "--", awkward, "halves").ready()
    os.truncate(capture, 100)
    assert running.finish().stdout == "survived\n"
    assert not report(capture).summary["complete"]


def test_the_program_has_no_page_of_the_capture_to_fault_on(start, awkward, capture):
    """A copy-on-write file system needs space for each store to a mapped page, and sends SIGBUS if it has none."""
    running = start("record", "-o", capture, "--", awkward, "halves").ready()
    (child,) = Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text().split()
    mappings = [line.split() for line in Path(f"/proc/{child}/maps").read_text().splitlines()]
    assert {fields[1] for fields in mappings if fields[-1] == str(capture)} <= {"---p"}
    (live_file,) = {fields[-1] for fields in mappings if fields[1] == "rw-s"}
    assert live_file.startswith("/dev/shm/")
    running.finish()
    assert not Path(live_file).exists()


def test_the_child_of_a_raw_fork_runs_and_is_named(record, awkward):
    report = record(awkward, "raw-fork")
    assert report.calls() == {"parent": 1}
    assert report.says(f"Process {int(report.process.stdout)} (client_awkward) was not recorded")
    assert not report.summary["complete"]


def test_ranges_in_signal_handlers_are_recorded_or_counted(record, awkward):
    report = record(awkward, "handlers")
    rounds, handled = map(int, report.process.stdout.split())
    calls = report.calls()
    assert calls["pushed"] == calls["started"] == rounds
    in_handlers = sum(count for name, count in calls.items() if "in handler" in name)
    assert in_handlers + report.summary["dropped_records"] == 2 * handled


def test_no_limit_on_the_address_space_stops_the_program(optally, awkward, capture):
    for spare_kib in [*range(0, 3000, 300), *range(9000, 15_000, 400)]:
        result = optally("record", "--no-report", "--force", "-o", capture, "--", awkward, "low-memory", spare_kib)
        assert result.stdout.endswith("survived\n"), spare_kib


def test_ranges_that_find_no_memory_are_counted(record, awkward):
    report = record(awkward, "low-memory", 14_000)
    assert report.calls()["outer"] == 1
    assert report.summary["dropped_records"] > 0
    assert sum(report.calls().values()) + report.summary["dropped_records"] >= 30_001


WAITS_FOR_A_SIGNAL = """
import signal, sys
wanted = {int(sys.argv[1])}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
signal.sigwait(wanted)
sys.exit(9)
"""


@pytest.mark.parametrize("name", ["SIGXCPU", "SIGRTMIN", "SIGRTMAX", "SIGPWR", "SIGVTALRM", "SIGABRT", "SIGPIPE"])
def test_signals_reach_the_program(start, name):
    number = getattr(signal, name)
    running = start("record", "--", sys.executable, "-c", WAITS_FOR_A_SIGNAL, int(number)).ready()
    os.kill(running.pid, number)
    running.finish(status=9)


@pytest.mark.parametrize(("status", "expected"), [(7, 7), (0, 2)])
def test_the_programs_failure_outranks_a_capture_that_cannot_be_written(optally, tmp_path, status, expected):
    (tmp_path / "gone").mkdir()
    command = ["sh", "-c", f"rmdir gone; exit {status}"]
    assert "cannot write" in optally("record", "-o", "gone/x", "--", *command, cwd=tmp_path, status=expected).stderr


@pytest.mark.parametrize("limit", [0, 100_000, 1_000_000])
def test_a_file_size_limit_on_optally_too_keeps_the_programs_status(optally, nvtx_client, capture, limit):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = ["sh", "-c", '"$0" load; exit 7', nvtx_client]
    assert "File too large" in optally("record", "-o", capture, "--", *command, preexec_fn=set_limit, status=7).stderr


def test_the_tracer_needs_little_of_the_static_tls_that_all_late_libraries_share(lib_dir):
    headers = subprocess.check_output(["readelf", "--segments", "--wide", lib_dir / "liboptally_tracer.so"], text=True)
    (fields,) = (line.split() for line in headers.splitlines() if line.split()[:1] == ["TLS"])
    assert int(fields[5], 16) <= 96
