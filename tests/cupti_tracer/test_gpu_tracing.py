"""Known GPU work must be reported exactly. Each test runs on both stand-ins for CUPTI, and on a GPU if there is one."""

import json
import subprocess
import time

import pytest

from tests.support.timing import killed_afterwards, wait_until


@pytest.fixture(params=["stand-in-12", "stand-in-13", "cuda"])
def gpu(request, bin_dir, stand_in):
    setup = stand_in(request.param[-2:])
    if request.param == "cuda":
        request.getfixturevalue("needs_gpu")
        setup.client = bin_dir / "client_cuda"
        del setup.env["OPTALLY_CUPTI"]
    return setup


def gpu_ns(report, name, column="gpu_total_ns"):
    return report.row("ranges", name)[column]


def test_threads_have_the_systems_names_unless_the_program_names_them(record, gpu, optally, capture):
    record(gpu.client, "named-threads", env=gpu.env)
    optally("export", capture, "-o", capture.with_suffix(".json"))
    events = json.loads(capture.with_suffix(".json").read_text())["traceEvents"]
    names = {event["args"]["name"] for event in events if event["name"] == "optally_thread"}
    assert names - {""} == {"pt_autograd_0", "loader", "the program's name"}


def test_threads_streams_and_nested_ranges(record, gpu):
    report = record(gpu.client, "known", env=gpu.env)
    copy, clear = "[CUDA memcpy HtoD]", "[CUDA memset]"
    assert report.calls("gpu") == {"alpha": 4001, "beta": 6001, copy: 2000, clear: 2000}
    assert report.under("forward") == {"alpha": 4000}
    assert report.under("backward") == {"beta": 6000}
    assert report.under("step") == {"alpha": 4000, "beta": 6000, copy: 2000, clear: 2000}
    assert report.under("started") == {"alpha": 1}
    assert report.calls("api")["cudaLaunchKernel"] == 10_002
    assert "cuLaunchKernel" not in report.calls("api")

    # The one launch from a thread with no range.
    assert 49_000 <= report.summary["unattributed_ns"] < 100_000
    own = sum(row["gpu_self_ns"] for row in report.tables["ranges"])
    assert own + report.summary["unattributed_ns"] == report.summary["gpu_ns"]
    assert (report.summary["complete"], report.summary["dropped_records"]) == (True, 0)


def test_muted_calls_are_listed_and_can_be_had(record, gpu):
    queries = ["cudaGetDevice", "cudaEventQuery", "cudaStreamQuery"]
    muted = record(gpu.client, "known", env=gpu.env)
    for name in [*queries, "cuEventQuery", "cuStreamQuery"]:
        assert name not in muted.calls("api")
        assert muted.says(name)
    calls = record(gpu.client, "known", env=gpu.env, options=["--api", "all"]).calls("api")
    assert [calls[name] for name in queries] == [2000] * 3


def test_replayed_kernels_go_to_the_ranges_of_their_capture(record, gpu):
    report = record(gpu.client, "graph", env=gpu.env)
    assert report.calls() == {"main": 1, "replay": 5, "model": 1 + 5, "layer": 2 + 10}
    assert report.under("layer") == {"alpha": 30}
    assert report.under("model") == report.under("replay") == {"alpha": 30, "beta": 5}
    assert gpu_ns(report, "replay", "gpu_self_ns") == 0
    assert report.summary["launches_without_record"] == 0


def test_cuda_profiler_start_limits_the_recording_and_keeps_earlier_graphs(record, gpu):
    report = record(gpu.client, "profiler", env=gpu.env, options=["--profiler-api"])
    assert report.calls() == {"model": 4, "layer": 8}
    assert report.calls("gpu") == {"alpha": 24, "beta": 4}


def test_a_named_range_limits_the_gpu_work_by_its_launch(record, gpu):
    report = record(gpu.client, "queued", env=gpu.env, options=["--range", "wanted"])
    assert report.calls("gpu") == report.under("wanted") == {"alpha": 4}
    assert 5_900_000 < report.summary["gpu_ns"] < 6_500_000


def test_a_busy_gpus_records_reach_the_file_and_outlive_a_kill(optally, report, capture, gpu):
    def delivered():
        # The file has no header for a moment.
        if not capture.exists() or capture.stat().st_size == 0:
            return 0
        time.sleep(0.2)
        return report(capture).under("step").get("alpha", 0)

    command = [optally.program, "record", "-o", capture, "--", gpu.client, "busy"]
    with killed_afterwards(command, env=gpu.env):
        wait_until(lambda: delivered() >= 500)
    found = report(capture)
    assert found.says("had not yet delivered")
    assert not found.summary["complete"]
    # The stand-in's GPU runs on while the machine stalls the tracer, so only a real one is held to a second's loss.
    steps = found.calls()["step"] if gpu.client.name == "client_cuda" else 0
    assert found.under("step")["alpha"] >= max(500, steps - 500)


def test_embedded_starts_and_stops(embedded, gpu):
    report = embedded(gpu.client, "cycles", env=gpu.env)
    assert report.calls() == {"opened before": 20, "early replay": 20, "model": 20, "layer": 40}
    assert report.calls("gpu") == report.under("opened before") == {"alpha": 240, "beta": 40}
    assert report.under("layer") == {"alpha": 120}
    assert gpu_ns(report, "early replay", "gpu_self_ns") == gpu_ns(report, "early replay") > 0
    assert report.says("before tracing began")
    assert report.summary["complete"]


def test_a_later_capture_has_only_its_own_work_and_knows_earlier_graphs(embedded, gpu):
    report = embedded(gpu.client, "reopen", env=gpu.env)
    assert report.calls() == {"model": 3, "layer": 6}
    assert (report.calls("gpu"), report.under("layer")) == ({"alpha": 18, "beta": 3}, {"alpha": 18})
    assert (report.summary["complete"], report.summary["unattributed_ns"]) == (True, 0)


def test_a_thousand_starts_and_stops(embedded, gpu):
    report = embedded(gpu.client, "many-cycles", env=gpu.env)
    assert report.calls() == {"on": 1000}
    assert report.calls("gpu") == report.under("on") == {"alpha": 2000}


@pytest.mark.parametrize(("major", "states"), [(13, "off on off on off"), (12, "off on on on on")])
def test_a_stop_switches_cupti_off_where_that_is_safe(stand_in, report, capture, major, states):
    fake = stand_in(major)
    assert (
        subprocess.check_output([fake.client, "switches", capture], env=fake.env, text=True).split() == states.split()
    )
    assert report(capture).row("gpu", "alpha")["total_ns"] == 2_000_000


def test_a_stop_does_not_break_a_graph_that_is_being_captured(embedded, gpu):
    report = embedded(gpu.client, "stop-in-capture", env=gpu.env)
    assert report.under("captured") == {"alpha": 2}
    # The next stop waits for the GPU again.
    assert report.row("gpu", "beta")["total_ns"] >= 19_000_000


def test_a_kernel_that_outlasts_a_stop_harms_no_later_record(embedded, gpu):
    report = embedded(gpu.client, "stop-with-kernel-running", env=gpu.env)
    assert report.calls("gpu") == {"alpha": 200, "beta": 1}
    assert report.under("later") == {"alpha": 200}
    assert (report.summary["complete"], report.summary["dropped_records"]) == (True, 0)


def test_graph_launches_after_the_first_window_keep_their_ranges(embedded, gpu):
    """NVIDIA lists wrong correlation ids for these among the faults that CUPTI 13.1 Update 1 mends."""
    report = embedded(gpu.client, "later-graph-launches", env=gpu.env)
    for window in (1, 2, 3):
        assert report.under(f"replay {window}") == {"alpha": 6 * window, "beta": window}
    assert report.under("plain") == {"beta": 6}
    assert report.under("layer") == {"alpha": 36}
    assert (report.summary["unattributed_ns"], report.summary["launches_without_record"]) == (0, 0)


def test_five_hundred_windows_beside_busy_threads(embedded, gpu):
    report = embedded(gpu.client, "churn", env=gpu.env)
    assert report.under("own") == {"beta": 500}
    assert report.calls("gpu")["beta"] == 500
    assert report.under("busy")["alpha"] > 0
    assert (report.summary["complete"], report.summary["dropped_records"]) == (True, 0)


def test_a_recording_that_starts_before_cuda_is_flushed_before_its_teardown(embedded, gpu):
    report = embedded(gpu.client, "start-before-cuda", env=gpu.env)
    assert report.under("work") == {"alpha": 10}
    assert report.summary["complete"]


def test_another_cupti_user_is_named_and_left_alone(record, fake):
    report = record(fake.client, "rival", fake.cupti, env={**fake.env, "OPTALLY_CUPTI": "ignored: one is loaded"})
    assert report.calls()["replay"] == 5
    assert not report.summary["gpu_traced"]
    assert report.says("another tool")


def test_a_missing_cupti_reads_differently_from_an_idle_gpu(record, fake, nvtx_client):
    report = record(fake.client, "graph", env={"OPTALLY_CUPTI": "/nowhere/libcupti.so"})
    assert report.calls()["replay"] == 5
    assert not report.summary["gpu_traced"]
    assert report.says("OPTALLY_CUPTI")
    assert record(nvtx_client, "late").summary["gpu_traced"]


def test_the_plain_sample_on_cuda(record, bin_dir, needs_gpu):
    report = record(bin_dir / "plain_cuda")
    assert report.under("step") == {"diffuse(float const*, float*, int)": 100}
    assert report.summary["unattributed_ns"] == 0
    assert report.process.stdout == subprocess.check_output([bin_dir / "plain_cuda"], text=True)
