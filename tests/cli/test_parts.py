"""--steps, --within, --from and --to, in reports, diffs and exports."""

from collections import Counter

import pytest

from tests.cli.made_up import by_name, event, launch, totals, write_events, write_steps


@pytest.fixture
def steps(tmp_path):
    """Step N has a GEMM of 100 (N + 1) us and an add of 10 us."""
    return write_steps(tmp_path / "steps.json", [[("aten::mm", 100 * (n + 1)), ("aten::add", 10)] for n in range(5)])


@pytest.mark.parametrize("chosen", ["0", "3", "-1", "-2", "1:", ":2", "1:-1", "-3:", ":", "2:99"])
def test_steps_are_indexed_and_sliced_as_in_python(optally, steps, chosen):
    times = [100_000 * (n + 1) for n in range(5)]
    bounds = [int(bound) if bound else None for bound in chosen.split(":")]
    expected = times[slice(*bounds)] if ":" in chosen else [times[bounds[0]]]
    result = optally.json("report", steps, "--steps", chosen)
    assert totals(result, "ops") == {"aten::mm": sum(expected), "aten::add": 10_000 * len(expected)}
    assert result["summary"]["iterations"] == len(expected)
    assert result["summary"]["warnings"] == []


def test_times_still_count_from_the_start_of_the_trace(optally, steps):
    whole, part = (optally.json("report", steps, "--table", "gpu_trace", *more) for more in ([], ["--steps", "3:"]))
    renumbered = [{**row, "iteration": row["iteration"] - 3} for row in whole["tables"]["gpu_trace"][6:]]
    assert part["tables"]["gpu_trace"] == renumbered


def test_work_goes_by_its_launch_and_not_by_when_it_runs(optally, tmp_path):
    events = [*launch("aten::mm", 1000, 300, 1, queued=5000), *launch("aten::add", 2000, 20, 2, queued=5000)]
    trace = write_events(tmp_path / "trace.json", events)
    assert totals(optally.json("report", trace, "--to", "1ms"), "ops") == {"aten::mm": 300_000}
    assert totals(optally.json("report", trace, "--from", "0.001s"), "ops") == {"aten::add": 20_000}
    # The second launch comes 5 us after its operator begins.
    assert totals(optally.json("report", trace, "--from", "1005us"), "ops") == {"aten::add": 20_000}
    assert optally.json("report", trace, "--to", "1005us")["summary"]["gpu_ns"] == 300_000


def test_prefill_apart_from_decode(optally, tmp_path):
    events = []
    for n, (name, time) in enumerate([("prefill", 800), *[("decode", 100)] * 2, ("prefill", 700), ("decode", 100)]):
        events += [
            event("user_annotation", f"{name} {n}", 1000 * n, 900),
            *launch("aten::mm", 1000 * n + 9, time, n + 1),
        ]
    trace = write_events(tmp_path / "trace.json", events)
    decode = optally.json("report", trace, "--within", "^decode")
    assert totals(decode, "ops") == {"aten::mm": 300_000}
    assert decode["summary"]["wall_ns"] == 2_700_000
    assert decode["tables"]["findings"] == []
    assert totals(optally.json("report", trace, "--within", "prefill"), "ops") == {"aten::mm": 1_500_000}
    assert (
        "--within prefill, with 83.3% of the trace's 1.800 ms" in optally("report", trace, "--within", "prefill").stdout
    )


def test_inferred_steps_can_be_selected(optally, tmp_path):
    step = [[("aten::mm", 100 * (n + 1)), ("aten::add", 10), ("aten::add", 10)] for n in range(6)]
    trace = write_steps(tmp_path / "trace.json", step, marked=False)
    for index, time in [("0", 100_000), ("2", 300_000), ("-1", 600_000)]:
        result = optally.json("report", trace, "--steps", index)
        assert totals(result, "ops") == {"aten::mm": time, "aten::add": 20_000}
        assert result["summary"]["iterations"] == 1


def test_a_diff_compares_the_same_part_of_each_side(optally, tmp_path):
    usual = [("aten::mm", 5000), ("aten::add", 1000)]
    old = write_steps(tmp_path / "old.json", [usual] * 20)
    warm_up = write_steps(tmp_path / "warm.json", [[("aten::mm", 90_000), usual[1]], *[usual] * 19])
    assert optally.json("diff", old, warm_up, "--steps", "1:")["summary"]["change"] == 0
    slower = write_steps(tmp_path / "slower.json", [[usual[0], ("aten::add", 2000)]] * 20)
    optally("diff", old, slower, "--fail-above", 5, "--within", "aten::mm")
    result = optally.json("diff", old, slower, "--within", "aten::add")
    assert set(by_name(result, "ops")) == {"aten::add"}
    assert result["summary"].items() >= {"change": 100, "old_iterations": 20}.items()


def test_a_run_is_selected_within_its_timed_phase(optally, root, tmp_path):
    capture = tmp_path / "run.optally"
    optally("run", root / "samples/mlp.json", "--iterations", 6, "--threads", 1, "-o", capture)
    whole = by_name(optally.json("report", capture), "ops")
    assert {row["calls"] for row in optally.json("report", capture, "--steps", "2:")["tables"]["ops"]} == {4}
    gemms = optally.json("report", capture, "--within", "^Gemm")
    assert totals(gemms, "ops") == {name: row["total_ns"] for name, row in whole.items() if name.startswith("Gemm")}
    assert gemms["summary"]["iterations"] == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", "5"], "--steps 5 selects nothing: the trace has 5 whole iterations"),
        (["--steps", "-6"], "selects nothing"),
        (["--steps", "3:1"], "selects nothing"),
        (["--steps", "1-3"], "an index or a slice"),
        (["--steps", "::2"], "an index or a slice"),
        (["--within", "conv"], "no range matches"),
        (["--within", "("], "not a regular expression"),
        (["--from", "2s"], "the trace ends at 1.6"),
        (["--from", "1.5"], "with its unit"),
        (["--from", "-1s"], "with its unit"),
        (["--to", "nans"], "with its unit"),
        (["--from", "1ms", "--to", "1000us"], "later than --from"),
    ],
)
def test_a_selection_of_nothing_is_an_error(optally, steps, tmp_path, options, message):
    assert message in optally("report", steps, *options, status=2).stderr
    assert message in optally("export", steps, *options, "-o", tmp_path / "out.json", status=2).stderr
    assert not (tmp_path / "out.json").exists()


def amounts(result):
    rows = [(table, row) for table in ("gpu", "ops", "api") for row in result["tables"][table]]
    found = Counter({(table, row["name"]): row["total_ns"] for table, row in rows})
    return +Counter({**found, **{key: result["summary"][key] for key in ("gpu_ns", "gpu_calls", "unattributed_ns")}})


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("kineto_a100_ddp_nccl.json.gz", ["--steps 0", "--steps 1", "--steps 2"]),
        ("kineto_a100_ddp_nccl.json.gz", ["--to 150ms", "--from 150ms --to 377ms", "--from 377ms"]),
        ("kineto_mi300_resnet_train.json.gz", ["--to 11ms", "--from 11ms"]),
        ("kineto_a100_cudagraph.json.gz", ["--to 0.5s", "--from 0.5s"]),
        ("nsys_h100_2gpu_nvtx.sqlite", ["--to 300ms", "--from 300ms"]),
        ("nvprof_v100_pyprof.sqlite", ["--to 2.35s", "--from 2.35s"]),
    ],
)
def test_parts_add_up_to_the_whole_and_export_as_they_report(optally, traces, tmp_path, name, parts):
    found = Counter()
    for part in parts:
        reported = optally.json("report", traces / name, *part.split())
        found += amounts(reported)
        optally("export", traces / name, *part.split(), "-o", tmp_path / "part.json", "--force")
        exported = optally.json("report", tmp_path / "part.json")
        assert amounts(exported) == amounts(reported)
        assert exported["summary"]["wall_ns"] == reported["summary"]["wall_ns"]
    whole = amounts(optally.json("report", traces / name))
    if "--steps" in parts[0]:
        # The profiler's last synchronisation is in no step.
        found, whole = ({key: time for key, time in side.items() if key[0] != "api"} for side in (found, whole))
    assert found == whole


def test_within_a_range_is_that_ranges_total(optally, traces):
    trace = traces / "kineto_a100_ddp_nccl.json.gz"
    ranges = by_name(optally.json("report", trace), "ranges")
    for name in ("## backward ##", "aten::cudnn_convolution", "aten::convolution_backward"):
        part = optally.json("report", trace, "--within", f"^{name}$")
        assert (
            part["summary"]["gpu_ns"] == by_name(part, "ranges")[name]["gpu_total_ns"] == ranges[name]["gpu_total_ns"]
        )
        assert part["summary"]["iterations"] == 3
