"""Reports on the ranks of a parallel job, and their merged export."""

import gzip
import json
import random
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from tests.cli import made_up
from tests.cli.made_up import by_name, launch, write_events, write_steps

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@pytest.fixture
def job(tmp_path):
    """Twelve ranks and two steps. All end their all-reduce together, 100 us of it hidden, and wait for rank 10."""
    for rank in range(12):
        compute = 900 if rank == 10 else 600
        step = [("aten::mm", compute), ("c10d::allreduce_", 1100 - compute, NCCL, compute - 100)]
        write_steps(tmp_path / "job" / f"worker{rank}.json", [step] * 2, rank=rank)
    return tmp_path / "job"


def covered(intervals):
    total, reached = 0, None
    for start, end in sorted(intervals):
        total += max(0, end - (start if reached is None else max(start, reached)))
        reached = end if reached is None else max(reached, end)
    return total


def test_each_rank_the_slowest_and_each_operators_spread(optally, job):
    result = optally.json("report", job)
    slowest, other = result["tables"]["ranks"][:2]
    times = ("rank", "compute_ns", "communication_ns", "overlap_ns", "exposed_ns", "iterations")
    assert [slowest[key] for key in times] == [10, 1_800_000, 400_000, 200_000, 200_000, 2]
    assert [other[key] for key in times] == [0, 1_200_000, 1_000_000, 200_000, 800_000, 2]
    assert result["summary"].items() >= {"ranks": 12, "slowest_rank": 10, "communication_ns": 11_400_000}.items()
    spread = {"min_ns": 1_200_000, "mean_ns": 1_250_000, "max_ns": 1_800_000, "ranks": 12, "slowest_rank": 10}
    assert by_name(result, "spread")["aten::mm"].items() >= spread.items()
    assert by_name(result, "ops")["aten::mm"]["total_ns"] == 15_000_000
    text = optally("report", job).stdout
    assert "rank 10, of 12: the others wait 600.0 us for it; it has 600.0 us more GPU time in aten::mm" in text
    assert "950.0 us a rank, 21.1% of it overlapping compute; rank 10 waits least" in text


def test_a_rank_that_is_late_on_the_host_is_named_with_the_range_that_held_it_up(optally, tmp_path):
    """Rank 2 loads for 3 ms longer, and has least compute. The others wait for it in the all-reduce."""
    for rank in range(4):
        load, compute = (3200, 480) if rank == 2 else (200, 500 + rank)
        events = []
        for step in range(3):
            start, number = 10_000 * step, 2 * step + 1
            reduced = start + load + 600
            all_reduce = launch("c10d::allreduce_", reduced, start + 4000 - reduced, number + 1)
            all_reduce[-1]["name"] = NCCL
            events += [
                made_up.event("user_annotation", f"ProfilerStep#{step}", start, 5000),
                made_up.event("user_annotation", "load batch", start, load),
                *launch("aten::mm", start + load, compute, number),
                *all_reduce,
            ]
        write_events(tmp_path / f"rank{rank}.json", events, distributedInfo={"rank": rank})
    summary = optally.json("report", tmp_path)["summary"]
    assert (summary["slowest_rank"], summary["slowest_in"]) == (2, "load batch")
    text = optally("report", tmp_path).stdout
    assert "rank 2, of 4: the others wait 9.000 ms for it; it has 9.000 ms more host time in load batch" in text
    assert "most is waiting for rank 2" in text


def test_without_communication_the_slowest_rank_has_most_compute(optally, tmp_path):
    for rank, time in enumerate([600, 900, 600]):
        write_steps(tmp_path / f"rank{rank}.json", [[("aten::mm", time)]] * 2, rank=rank)
    assert "rank 1, of 3: 1.800 ms of compute, 50.0% over the median" in optally("report", tmp_path).stdout


def test_a_folder_is_its_traces_in_order(optally, job):
    files = [job / f"worker{rank}.json" for rank in range(12)]
    (job / "config.json").write_text('{"learning_rate": 0.1}')
    (job / "train.log").write_text("[rank 0] done")
    (job / ".DS_Store").write_bytes(b"\0")
    assert optally.json("report", job) == optally.json("report", *files)
    assert "config.json and 1 other" in optally("report", job).stderr
    assert len(optally.json("report", job, "--table", "gpu_trace")["tables"]["gpu_trace"]) == 48
    assert optally.json("report", job, "--iteration-range", "aten::mm")["summary"]["iterations"] == 24
    files[7].write_text('{"traceEvents": [{"ph": ]}')
    assert "worker7.json" in optally("report", *files, status=2).stderr
    (job / "empty").mkdir()
    assert "holds no traces" in optally("report", job / "empty", status=2).stderr


LONG_GZIP = gzip.compress(b'{"traceEvents": [' + b" " * 1_000_000 + b"]}")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("worker7.json", b""),
        ("worker7.json", b'{"schemaVersion": 1, "deviceProperties": [{"id": 0, "na'),
        ("worker7.json", b'{"error": "out of memory"}'),
        ("worker7.json.gz", b"\x1f\x8b" + b"damaged" * 9),
        ("other-host.json.gz", b"version https://git-lfs.github.com/spec/v1\n"),
        ("worker7.json", None),
        ("worker7.json.gz", LONG_GZIP[:-8] + b"fake" + LONG_GZIP[-4:]),
        ("a-first.json.gz", b""),
    ],
    ids=["empty", "cut short", "other JSON", "bad gzip", "LFS pointer", "broken link", "wrong checksum", "first"],
)
def test_a_folder_with_an_unreadable_rank_is_incomplete(optally, job, name, content):
    (job / "worker7.json").unlink()
    others = optally.json("report", job)
    assert others["summary"]["complete"]
    if content is None:
        (job / name).symlink_to("missing")
    else:
        (job / name).write_bytes(content)
    report = optally.json("report", job)
    assert (report["summary"]["complete"], report["tables"]) == (False, others["tables"])
    assert "1 of the 12 ranks" in report["summary"]["warnings"][-1] and name in report["summary"]["warnings"][-1]
    assert not json.loads(optally("export", job, "-o", "/dev/stdout").stdout)["optallyLosses"]["complete"]
    assert "1 of the 12 ranks" in optally("report", job, "--style", "nvprof").stdout


@pytest.mark.parametrize("options", [[], ["--style", "nvprof"]])
def test_a_folder_with_no_readable_rank_is_an_error(optally, tmp_path, options):
    for name in "rank0.json.gz", "rank1.json.gz":
        (tmp_path / name).write_bytes(LONG_GZIP[:-8] + b"fake" + LONG_GZIP[-4:])
    assert "rank0.json.gz: the gzip data is damaged" in optally("report", tmp_path, *options, status=2).stderr


def test_ranks_without_a_number_go_by_their_files(optally, tmp_path):
    files = [write_steps(tmp_path / name, [[("aten::mm", time)]]) for name, time in (("a", 10), ("b", 20))]
    rows = optally.json("report", *files)["tables"]["ranks"]
    assert [(row["name"], row["rank"]) for row in rows] == [("b", None), ("a", None)]


@pytest.mark.parametrize("seed", range(3))
def test_overlap_equals_that_of_sorted_intervals(optally, tmp_path, seed):
    rng = random.Random(seed)
    step, now = [], 0
    for _ in range(2000):
        step.append(("aten::op", rng.randrange(1, 50), rng.choice([NCCL, "gemm"]), now + rng.randrange(300)))
        now += step[-1][1] + 5
    kernels = {name: [(at, at + time) for _, time, kernel, at in step if kernel == name] for name in (NCCL, "gemm")}
    (row,) = optally.json("report", write_steps(tmp_path / "trace", [step]))["tables"]["ranks"]
    assert (row["compute_ns"], row["communication_ns"]) == (
        1000 * covered(kernels["gemm"]),
        1000 * covered(kernels[NCCL]),
    )
    assert row["exposed_ns"] == 1000 * (covered(kernels["gemm"] + kernels[NCCL]) - covered(kernels["gemm"]))


@pytest.mark.parametrize("name", ["multirank_rank1", "a100_ddp_nccl", "a100_cudagraph", "mi300_resnet_train"])
def test_overlap_in_real_traces(optally, traces, name):
    path = traces / f"kineto_{name}.json.gz"
    trace = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)
    compute, communication = [], []
    for event in trace["traceEvents"]:
        if event.get("cat") == "kernel":
            (communication if "ccl" in event["name"] else compute).append((event["ts"], event["ts"] + event["dur"]))
    (row,) = optally.json("report", path)["tables"]["ranks"]
    assert row["rank"] == trace["distributedInfo"]["rank"]
    assert row["communication_ns"] == 1000 * covered(communication) > 0
    assert row["exposed_ns"] == 1000 * (covered(compute + communication) - covered(compute))


def reports_of_parts_and_merged(optally, parts, merged):
    optally("export", *parts, "-o", merged)
    return optally.json("report", *parts)["tables"], optally.json("report", merged)["tables"]


def test_a_merged_export_holds_every_rank_on_one_timeline(optally, job, tmp_path):
    parts, merged = reports_of_parts_and_merged(optally, [job], tmp_path / "job.json")
    for row in parts["ranks"] + merged["ranks"]:
        del row["file"]
    for table in ("ranks", "spread", "ops", "gpu", "api", "ranges"):
        assert merged[table] == parts[table]
    events = json.loads((tmp_path / "job.json").read_text())["traceEvents"]
    groups = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    steps = {
        groups[event["pid"]].split(":")[0]: event["ts"]
        for event in events
        if event["name"] == "ProfilerStep#0" and event["cat"] == "user_annotation"
    }
    assert steps == dict.fromkeys([f"rank {rank}" for rank in range(12)], steps["rank 0"])
    assert "is the input" in optally("export", job, "-o", job / "worker3.json", "--force", status=2).stderr


def test_traces_of_every_format_merge(optally, traces, tmp_path):
    names = ["kineto_a100_cudagraph.json.gz", "nsys_h100_2gpu_nvtx.sqlite", "nvprof_v100_pyprof.sqlite"]
    parts, merged = reports_of_parts_and_merged(optally, [traces / name for name in names], tmp_path / "all.json")
    for table in ("gpu", "api", "ranges", "range_gpu"):
        assert merged[table] == parts[table]


def test_nsight_sessions_are_aligned_and_numbered(optally, traces, tmp_path):
    for rank in (0, 1):
        shutil.copyfile(traces / "nsys_a100_mpi_2022.sqlite", tmp_path / f"{rank}.sqlite")
        with closing(sqlite3.connect(tmp_path / f"{rank}.sqlite")) as database, database:
            database.execute(f"UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs + {rank * 5000}")
            database.execute(f"CREATE TABLE MPI_RANKS AS SELECT DISTINCT globalTid, {rank} AS rank FROM NVTX_EVENTS")
    parts, _ = reports_of_parts_and_merged(optally, sorted(tmp_path.iterdir()), tmp_path / "job.json")
    assert [(row["rank"], row["host_communication_ns"] > 0) for row in parts["ranks"]] == [(0, True), (1, True)]
    rows = optally.json("report", tmp_path / "job.json", "--table", "gpu_trace")["tables"]["gpu_trace"]
    assert rows[1]["start_ns"] - rows[0]["start_ns"] == 5000
