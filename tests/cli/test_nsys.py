"""Nsight Systems' own reports, through a stand-in for nsys, and its events of memory and its warnings."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.cli.made_up import CALLS, KERNELS, NVTX, STRINGS, A, by_name, database, global_id

SIGNATURE = b"NVIDIA Tegra Profiler Report 1.\n"
# Its reports are a signature and then their own export. It accepts only the options that the real nsys was given.
STAND_IN = f"""#!{sys.executable} -S
import sys, time
*options, output, report = sys.argv[1:]
assert options == ["export", "--type", "sqlite", "--quiet", "true", "--output"]
content = open(report, "rb").read().removeprefix({SIGNATURE!r})
open(output, "wb").write(content)
if content == b"slow":
    time.sleep(3)
if not content.startswith(b"SQLite"):
    sys.exit("Exportation error: Cannot read from stream.")
"""
PID = global_id(7)


def write_export(path, duration=300, **tables):
    tables = {
        "StringIds": (*STRINGS, (5, "cudaMalloc_v3020")),
        "CUPTI_ACTIVITY_KIND_RUNTIME": (CALLS, (100, 110, 1, A, 1), (20, 30, 2, A, 5)),
        "CUPTI_ACTIVITY_KIND_KERNEL": (KERNELS, (200, 200 + duration, 0, 7, 1, PID, 2, None)),
        **tables,
    }
    return database(path, **tables)


def write_report(path, duration=300):
    export = write_export(path.with_name("made"), duration)
    path.write_bytes(SIGNATURE + export.read_bytes())
    export.unlink()
    return path


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    return tmp_path / "runs"


@pytest.fixture
def with_nsys(tmp_path):
    """An environment, whose TMPDIR has to be empty in the end."""
    for folder in ("bin", "temporary"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/nsys").write_text(STAND_IN)
    (tmp_path / "bin/nsys").chmod(0o755)
    yield {"PATH": str(tmp_path / "bin"), "TMPDIR": str(tmp_path / "temporary")}
    assert list((tmp_path / "temporary").iterdir()) == []


def test_a_report_is_read_whatever_its_name_and_nothing_is_left(optally, runs, with_nsys):
    report = write_report(runs / "-a b;$(c)")
    assert optally.json("report", f"./{report.name}", env=with_nsys, cwd=runs)["summary"]["gpu_ns"] == 300
    assert list(runs.iterdir()) == [report]


def test_without_nsys_the_error_says_what_to_do(optally, runs):
    error = optally("report", write_report(runs / "a.nsys-rep"), env={"PATH": str(runs)}, status=2).stderr
    assert "nsys is not on the PATH" in error
    assert "nsys export --type sqlite" in error


def test_a_failure_of_nsys_is_passed_on(optally, runs, with_nsys):
    (runs / "a.nsys-rep").write_bytes(SIGNATURE + b"cut")
    error = optally("report", runs / "a.nsys-rep", env=with_nsys, status=2).stderr
    assert "a.nsys-rep: nsys could not export it, and ended with status 1: Exportation error: Cannot read" in error


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_export_is_removed_if_optally_is_killed(optally, runs, tmp_path, with_nsys, number):
    (runs / "a.nsys-rep").write_bytes(SIGNATURE + b"slow")
    process = subprocess.Popen([optally.program, "report", runs / "a.nsys-rep"], env=with_nsys, stdout=subprocess.PIPE)
    while not any(tmp_path.glob("temporary/*/export.sqlite")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    # The output ends when the process that removes the folder does.
    process.communicate()
    assert process.returncode == -number


def test_a_folder_counts_each_run_once_and_prefers_what_is_current(optally, runs, with_nsys):
    write_report(runs / "rank0.nsys-rep", 300)
    write_report(runs / "rank1.nsys-rep", 500)
    assert optally.json("report", runs, env=with_nsys)["summary"]["gpu_ns"] == 800
    # Their times differ here only to show which was read.
    export = write_export(runs / "rank0.sqlite", 301)
    assert optally.json("report", runs, env=with_nsys)["summary"]["gpu_ns"] == 801
    os.utime(export, (0, 0))
    assert optally.json("report", runs, env=with_nsys)["summary"]["gpu_ns"] == 800
    shutil.move(runs / "rank1.nsys-rep", runs.parent)
    assert optally.json("report", runs, env={"PATH": str(runs)})["summary"]["gpu_ns"] == 301


def test_allocations_are_in_the_operator_of_their_call(optally, runs):
    device, pinned = 2, 1
    path = write_export(
        runs / "a.sqlite",
        NVTX_EVENTS=(NVTX, (59, 10, 50, "Conv: stem", None, A, 0)),
        CUDA_GPU_MEMORY_USAGE_EVENTS=(
            "start, globalPid, deviceId, address, bytes, memKind, memoryOperationType, correlationId",
            (5, PID, 0, 0x100, 64, device, 0, None),
            (25, PID, 0, 0x200, 4096, device, 0, 2),
            (26, PID, 0, 0x300, 1 << 20, pinned, 0, None),
            (60, PID, 0, 0x200, 4096, device, 1, None),
            (70, PID, 0, 0x400, 1024, device, 0, None),
        ),
    )
    document = optally.json("report", path, "--table", "allocations")
    assert (document["summary"]["peak_allocated_bytes"], document["summary"]["ignored_events"]) == (4160, 0)
    assert ("Conv: stem", 4096) in [(row["operator"], row["bytes"]) for row in document["tables"]["allocations"]]


def test_page_faults_are_counted_and_kept(optally, runs):
    path = write_export(
        runs / "a.sqlite",
        CUDA_UM_GPU_PAGE_FAULT_EVENTS=(
            "start, end, globalPid, deviceId, numberOfPageFaults",
            (200, 1_000_200, PID, 0, 30),
            (2_000_000, 2_500_000, PID, 0, 12),
        ),
        CUDA_UM_CPU_PAGE_FAULT_EVENTS=("start, globalPid", (40, PID), (50, PID), (60, PID)),
    )
    optally("export", path, "-o", runs / "a.json")
    for document in (optally.json("report", path), optally.json("report", runs / "a.json")):
        assert "42 on GPUs, which took 1.500 ms to serve, and 3 on the CPU" in document["summary"]["warnings"][0]
        groups = by_name(document, "ranges")["GPU page fault group"]
        assert (groups["calls"], groups["host_ns"], document["summary"]["gpu_ns"]) == (2, 1_500_000, 300)


@pytest.mark.parametrize(
    ("severity", "process", "text", "shown", "complete"),
    [
        (1, PID, "Profiling has started", False, True),
        (2, PID, "Not all NVTX events might have been collected", True, True),
        (2, global_id(9), "No CUDA events collected. Does the process use CUDA?", False, True),
        (2, global_id(9), "CUPTI dropped 12 records", True, False),
        (3, None, "Installed CUDA driver version is not supported", True, True),
    ],
)
def test_nsys_warnings_about_the_traced_processes_are_shown(optally, runs, severity, process, text, shown, complete):
    rows = ("timestamp, severity, globalPid, text", (1, severity, process, text))
    summary = optally.json("report", write_export(runs / "a.sqlite", DIAGNOSTIC_EVENT=rows))["summary"]
    assert (f"Nsight Systems warned: {text}" in " ".join(summary["warnings"]), summary["complete"]) == (shown, complete)
