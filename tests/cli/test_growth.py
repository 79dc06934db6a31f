"""Traces whose size or shape could make time or memory grow faster than they do. Each runs under a generous cap."""

import gzip
import json
import resource
import subprocess
from collections import Counter

import pytest

from bench.analysis import shapes
from tests.cli.made_up import by_name


def capped(megabytes=512):
    # Processor time, which a busy machine does not stretch. Quadratic code needs over four times as much.
    resource.setrlimit(resource.RLIMIT_CPU, (4, 4))
    resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))


def exported_slices(optally, trace):
    """How many there are of each category and duration."""
    lines = optally("export", trace, "-o", "/dev/stdout", preexec_fn=capped).stdout.splitlines()
    slices = (json.loads(line.rstrip(",")) for line in lines if line.startswith('{"ph":"X"'))
    return Counter((event["cat"], event["dur"]) for event in slices)


def test_ranges_that_are_all_open_at_once(optally, tmp_path):
    count = 70_000
    trace = shapes.write_trace(tmp_path / "trace", shapes.open_ranges(count))
    # Each range holds its own launch and all later ones, which are 10 us apart and take 2 us.
    projected = {dur for category, dur in exported_slices(optally, trace) if category == "gpu_user_annotation"}
    assert projected == {10 * later + 2 for later in range(count)}
    row = by_name(optally.json("report", trace, "--table", "ranges", preexec_fn=capped), "ranges")["request"]
    assert (row["calls"], row["gpu_total_ns"], row["max_ns"]) == (count, 2000 * count, 2000 * count)


def test_a_queue_of_ranges_that_launch_while_others_end(optally, tmp_path):
    count, waiting = 60_000, 30_000
    events = [shapes.event("user_annotation", "request", 10 * number, 10 * waiting) for number in range(count)]
    events += [event for number in range(count) for event in shapes.launch(number, "kernel")]
    report = optally.json("report", shapes.write_trace(tmp_path / "trace", events), preexec_fn=capped)
    row = by_name(report, "ranges")["request"]
    assert (row["gpu_total_ns"], row["max_ns"]) == (2000 * count, 2000 * waiting)
    assert [row["calls"] for row in report["tables"]["range_gpu"]] == [count]


def test_a_part_of_ranges_that_are_all_open_at_once(optally, tmp_path):
    events = [shapes.event("user_annotation", "request", number, 200_000) for number in range(150_000)]
    trace = shapes.write_trace(tmp_path / "trace", events)
    report = optally.json("report", trace, "--table", "ranges", "--to", "100ms", preexec_fn=capped)
    assert by_name(report, "ranges")["request"]["calls"] == 100_000


def test_kernels_that_all_run_at_once(optally, tmp_path):
    trace = shapes.write_trace(tmp_path / "trace", shapes.overlapping_kernels(60_000))
    assert exported_slices(optally, trace)["kernel", 600_000] == 60_000


def test_a_range_is_drawn_once_on_each_of_its_streams(optally, tmp_path):
    events = [*shapes.many_streams(100), *shapes.many_streams(100)][1:]
    assert exported_slices(optally, shapes.write_trace(tmp_path / "trace", events))["gpu_user_annotation", 2] == 100


def test_deep_ranges_all_list_their_work_while_the_rows_are_few(optally, tmp_path):
    report = optally.json("report", shapes.write_trace(tmp_path / "trace", shapes.nested_ranges(100)))
    assert len(report["tables"]["range_gpu"]) == 100 * 101 // 2
    assert report["summary"]["warnings"] == []


def test_only_the_outer_of_thousands_of_nested_ranges_list_their_work(optally, tmp_path):
    count = 3000
    trace = shapes.write_trace(tmp_path / "trace", shapes.nested_ranges(count))
    report = optally.json("report", trace, preexec_fn=capped)
    rows = Counter(row["range"] for row in report["tables"]["range_gpu"])
    assert rows == {f"range {depth}": count - depth for depth in range(64)}
    totals = {name: row["gpu_total_ns"] for name, row in by_name(report, "ranges").items()}
    assert totals == {f"range {depth}": 2000 * (count - depth) for depth in range(count)}
    assert "leave out the 2936 ranges more than 64 deep" in report["summary"]["warnings"][0]
    assert "more than 64 deep" in optally("report", trace, "--format", "html", preexec_fn=capped).stdout


def test_thousands_of_overlapping_ranges_list_all_their_work_or_none(optally, tmp_path):
    count, waiting = 3000, 1500
    events = [shapes.event("user_annotation", str(number), 10 * number, 10 * waiting) for number in range(count)]
    events += [event for number in range(count) for event in shapes.launch(number, f"kernel {number}")]
    trace = shapes.write_trace(tmp_path / "trace", events)
    report = optally.json("report", trace, "--table", "range_gpu", "--filter", "kernel (0|1499|2999)$")
    rows = {(int(row["range"]), row["name"]) for row in report["tables"]["range_gpu"]}
    listed = {number for number, _ in rows}
    assert rows == {(n, f"kernel {k}") for n in listed for k in (0, 1499, 2999) if n <= k < n + waiting}
    assert 0 < len(listed) < count
    assert f"leave out the {count - len(listed)} ranges" in report["summary"]["warnings"][0]


def kernels_trace(path, count):
    kernels = (json.dumps(shapes.event("kernel", "k", 1, 1)) + ",").encode() * 10_000
    path.write_bytes(gzip.compress(b"[") + gzip.compress(kernels) * (count // 10_000) + gzip.compress(b"{}]"))
    return path


def test_a_trace_that_is_larger_than_memory(optally, tmp_path):
    trace = kernels_trace(tmp_path / "trace", 2_000_000)
    env = {"OPTALLY_SPILL_MB": "1", "TMPDIR": str(tmp_path)}
    report = optally.json("report", trace, "--table", "gpu", env=env, preexec_fn=lambda: capped(192))
    assert by_name(report, "gpu")["k"]["calls"] == 2_000_000
    assert list(tmp_path.iterdir()) == [trace]


def test_a_trace_stays_in_memory_if_no_file_can_take_it(optally, tmp_path):
    trace = kernels_trace(tmp_path / "trace", 10_000)
    env = {"OPTALLY_SPILL_MB": "0"}
    without_folder = optally.json("report", trace, env={**env, "TMPDIR": str(tmp_path / "missing")})
    limited = optally.json(
        "report", trace, env=env, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))
    )
    assert by_name(without_folder, "gpu")["k"]["calls"] == by_name(limited, "gpu")["k"]["calls"] == 10_000


def test_a_bad_amount_of_memory_is_named(optally, tmp_path):
    result = optally("report", kernels_trace(tmp_path / "trace", 0), env={"OPTALLY_SPILL_MB": "1G"}, status=2)
    assert 'OPTALLY_SPILL_MB must be a whole number of megabytes, not "1G"' in result.stderr


@pytest.mark.parametrize(
    "name",
    [
        "kineto_a100_cudagraph.json.gz",
        "nsys_a100_mpi_2022.sqlite",
        "nsys_h100_2gpu_nvtx.sqlite",
        "nvprof_v100_pyprof.sqlite",
    ],
)
def test_a_trace_in_a_temporary_file_has_the_same_events(optally, traces, name):
    exports = [
        optally("export", traces / name, "-o", "/dev/stdout", env={"OPTALLY_SPILL_MB": size}).stdout
        for size in ("0", "1000")
    ]
    assert exports[0] == exports[1]


@pytest.mark.parametrize("gpus", [1, 5, 12])
def test_processes_that_are_read_in_groups_give_the_report_of_one_timeline(optally, bin_dir, tmp_path, gpus):
    capture, export = tmp_path / "capture", tmp_path / "export.json"
    subprocess.run([bin_dir / "bench_make_capture", capture, "6", "12", str(gpus)], check=True, capture_output=True)
    # An export is always read in one order of time.
    optally("export", capture, "-o", export)
    grouped, in_order = optally.json("report", capture), optally.json("report", export)
    assert len(grouped["tables"]["devices"]) == gpus
    assert (grouped["summary"], grouped["tables"]) == (in_order["summary"], in_order["tables"])
