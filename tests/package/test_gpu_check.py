"""The GPU check's running of stages, with made-up ones."""

import os
import signal
import sys
import tarfile
import time

import pytest

from scripts.gpu_check import __main__ as gpu_check
from scripts.gpu_check import runner
from scripts.gpu_check.ledger import Ledger
from scripts.gpu_check.stages import Command, Stage

TESTS = """
import pathlib, time

def count(name):
    with open(pathlib.Path(__file__).with_name("ran"), "a") as file:
        file.write(name + " ")

def test_passes():
    count("passes")

def test_fails():
    count("fails")
    assert 1 + 1 == 3, "arithmetic"

def test_hangs_once():
    count("hangs")
    marker = pathlib.Path(__file__).with_name("hung")
    if not marker.exists():
        marker.touch()
        time.sleep(600)
"""


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    (tmp_path / "results").mkdir()
    for module in (gpu_check, runner):
        monkeypatch.setattr(module, "RESULTS", tmp_path / "results")
    return Ledger(tmp_path / "results" / "outcomes.jsonl")


def python(name, code):
    return Command(name, [sys.executable, "-c", code])


def test_an_overrun_keeps_the_failures_and_goes_on_where_it_stopped(ledger, tmp_path, monkeypatch, capsys):
    (tmp_path / "test_made_up.py").write_text(TESTS)
    stage = Stage("tests", tests=[str(tmp_path / "test_made_up.py")], timed=True)

    # Time runs out when the third test hangs, however slow the machine is.
    with monkeypatch.context() as patch:
        patch.setattr(runner.Runner, "must_stop", lambda _: (tmp_path / "hung").exists())
        assert not runner.Runner(stage, ledger, time.monotonic() + 400).run()
    assert "AssertionError: arithmetic" in capsys.readouterr().out
    line = gpu_check.status_line(stage, ledger, finished=False)
    assert "1 passed, 1 failed" in line and line.endswith("::test_hangs_once")

    assert runner.Runner(stage, ledger, time.monotonic() + 400).run()
    ledger.forget("tests", "failed")
    assert runner.Runner(stage, ledger, time.monotonic() + 400).run()
    assert (tmp_path / "ran").read_text().split() == ["passes", "fails", "hangs", "hangs", "fails"]


def test_a_stage_that_hangs_ends_with_the_budget(ledger, tmp_path):
    stages = [Stage("hangs", [python("sleep", "import time; time.sleep(600)")])]
    assert gpu_check.run_stages(stages, ledger, 2 * runner.GRACE_SECONDS + 0.5, tmp_path / "out.tar.gz") == 4
    assert ledger.finished("hangs") == set()


def test_an_interrupt_ends_the_commands(ledger):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with it ignored.
    code = f"import os, time; os.kill({os.getpid()}, 2); time.sleep(600)"
    with pytest.raises(KeyboardInterrupt):
        runner.Runner(Stage("hangs", [python("sleep", code)]), ledger, time.monotonic() + 600).run()
    assert ledger.outcomes("hangs") == {"sleep": "started"}


def test_every_stage_runs_whatever_fails(ledger, tmp_path, capsys):
    stages = [
        Stage("first", [python("bad", "raise SystemExit('the reason')"), Command("absent", ["/no/such/program"])]),
        Stage("second", [python("good", "print('a log')")]),
        Stage("third", tests=["no_such_test.py"], timed=True),
        Stage("fourth", tests=["tests"], needs_program="no-such-program"),
    ]
    assert gpu_check.run_stages(stages, ledger, 400, tmp_path / "out.tar.gz") == 1
    assert "FAILED first: bad\nthe reason" in capsys.readouterr().out
    with tarfile.open(tmp_path / "out.tar.gz") as archive:
        assert archive.extractfile("results/second-good-1.log").read() == b"a log\n"
        verdicts = [line.split()[1] for line in archive.extractfile("results/summary.txt").read().decode().splitlines()]
    assert verdicts == ["FAILED", "passed", "FAILED", "skipped"]
