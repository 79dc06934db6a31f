"""`optally run` beside programs that take its processors. Any further load only strengthens what these tests expect."""

import os
import resource
import subprocess

import pytest


@pytest.fixture
def busy_processors():
    """Confines the test's programs to two processors, each of which has a busy loop."""
    allowed = os.sched_getaffinity(0)
    chosen = sorted(allowed)[:2]
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in chosen]
    for loop, processor in zip(loops, chosen, strict=True):
        os.sched_setaffinity(loop.pid, {processor})
    os.sched_setaffinity(0, chosen)
    yield
    os.sched_setaffinity(0, allowed)
    for loop in loops:
        loop.kill()
        loop.wait()


@pytest.fixture
def resnet(root):
    return ["run", root / "samples/resnet18.json", "--device", "cpu"]


def test_the_report_and_the_capture_say_that_the_machine_was_busy(optally, resnet, busy_processors, tmp_path):
    summary = optally.json(*resnet, "--threads", 1, "--iterations", 10, "-o", tmp_path / "run")["summary"]
    percent = int(summary["properties"]["disturbed_percent"])
    assert 30 <= percent <= 100  # A half, if it shares its processor with one loop.
    (warning,) = summary["warnings"]
    assert "busy" in warning and f"{percent}%" in warning
    assert "The machine was busy" in optally("report", tmp_path / "run").stdout


def test_threads_sleep_between_kernels(optally, resnet, busy_processors, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    iterations = 30
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw
    optally(*resnet, "--threads", 2, "--iterations", iterations)
    sleeps = resource.getrusage(resource.RUSAGE_CHILDREN).ru_nvcsw - before
    assert sleeps > 20 * iterations  # An iteration has 20 convolutions.
