"""The tracer beside a CUPTI whose clock drifts and steps, that fails, or that is taken over. It is the stand-in."""

import subprocess

import pytest

HOUR = 3600 * 10**9


@pytest.fixture
def printed(fake, capture):
    """Runs an embedding scenario, and gives the words that it prints."""

    def run(scenario, **variables):
        command = [fake.client, scenario, capture]
        return subprocess.check_output(command, env=fake.env | variables, text=True, timeout=300).split()

    return run


# A pause as long as a step can hide the step's moment, and a loaded machine pauses. So small steps are left to
# clock_map_test.cpp.
@pytest.mark.parametrize(("skew_ppm", "step_nanos"), [(100, 0), (74_000, 0), (-74_000, 0), (0, HOUR), (74_000, -HOUR)])
def test_short_ranges_keep_their_kernels(record, fake, skew_ppm, step_nanos):
    faults = {"STAND_IN_SKEW_PPM": str(skew_ppm), "STAND_IN_STEP_NANOS": str(step_nanos)}
    report = record(fake.client, "short-ranges", env=fake.env | faults)
    launched_ns = 100_000 * 5000
    right_ns = sum(row["total_ns"] for row in report.tables["range_gpu"] if row["range"] == row["name"])
    # Half of the misplaced kernels land in another range of their own name, so this allows 0.1% of them.
    assert right_ns == pytest.approx(launched_ns, rel=0.0005)
    assert report.summary["complete"]


def test_a_takeover_is_reported_and_the_other_profiler_left_alone(printed, report, capture):
    flushed, tracing = printed("takeover")
    # A poll may have been under way.
    assert int(flushed) <= 1
    assert tracing == "on"
    found = report(capture)
    assert found.under("before") == {"alpha": 10}
    assert found.calls()["after"] == 80
    assert found.says("torch.profiler")
    assert not found.summary["complete"]


def test_a_profiler_that_came_first_keeps_cupti(embedded, fake):
    report = embedded(fake.client, "start-after-takeover", env=fake.env)
    assert report.calls() == {"work": 1}
    assert not report.summary["gpu_traced"]
    assert report.says("torch.profiler")


def test_a_fatal_error_keeps_its_code_and_message(record, fake):
    report = record(fake.client, "known", env=fake.env | {"STAND_IN_FATAL_AFTER_CALLS": "100"})
    assert report.calls()["step"] == 2000
    assert not report.summary["complete"]
    for part in ("CUPTI_ERROR_OUT_OF_MEMORY (8)", "no room for a device buffer", "130001", "CUDA 13.0"):
        assert report.says(part)


@pytest.mark.parametrize(
    ("function", "complete", "traced"),
    [
        ("cuptiActivityFlushAll", False, True),
        ("cuptiActivityDisable", True, True),
        ("cuptiActivityEnableRuntimeApi", True, True),
        ("cuptiEnableCallback", True, True),
        ("cuptiActivityEnable", True, False),
        ("cuptiActivitySetAttribute", True, False),
    ],
)
def test_a_functions_first_failure_is_reported(embedded, fake, function, complete, traced):
    report = embedded(fake.client, "cycles", env=fake.env | {"STAND_IN_FAILING_FUNCTION": function})
    (warning,) = (line for line in report.summary["warnings"] if f"{function} " in line)
    for part in ("CUPTI_ERROR_UNKNOWN (999)", "130001", "CUDA 13.0"):
        assert part in warning
    assert (report.summary["complete"], report.summary["gpu_traced"]) == (complete, traced)


def test_cupti_is_not_flushed_while_nothing_is_enabled(printed):
    assert printed("idle") == ["0", "0"]


@pytest.mark.parametrize(
    ("fault", "answer"),
    [
        ({}, "1"),
        ({"OPTALLY_CUPTI": "/nowhere/libcupti.so"}, "0"),
        ({"STAND_IN_FAILING_FUNCTION": "cuptiActivityEnable"}, "0"),
        ({"STAND_IN_FATAL_AFTER_CALLS": "5"}, "0"),
    ],
)
def test_a_program_can_ask_whether_the_gpu_is_traced(printed, fault, answer):
    assert printed("print-whether-traced", **fault) == ["0", answer]
