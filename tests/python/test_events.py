"""Group-bys over the tables of events give the summary tables, which other code computes."""

import re

import duckdb
import optally
import pytest

from tests.cli.made_up import event, launch, write_events, write_steps

pytestmark = pytest.mark.filterwarnings("ignore::optally.TraceWarning")

# A query over events, and one over a summary table that must give the same rows.
QUERIES = [
    ("SELECT name, count(*), sum(duration_ns) FROM gpu_trace GROUP BY 1", "SELECT name, calls, total_ns FROM gpu"),
    ("SELECT name, count(*), sum(duration_ns) FROM api_trace GROUP BY 1", "SELECT name, calls, total_ns FROM api"),
    ("SELECT category, sum(duration_ns) FROM gpu_trace GROUP BY 1", "SELECT name, total_ns FROM categories"),
    (
        "SELECT operator_type, sum(duration_ns) FROM gpu_trace WHERE operator IS NOT NULL GROUP BY 1",
        "SELECT name, total_ns FROM types WHERE total_ns > 0",
    ),
    (
        "SELECT name, count(*), sum(gpu_ns) FROM range_trace WHERE is_operator GROUP BY 1",
        "SELECT name, calls, total_ns FROM ops",
    ),
    ("SELECT name, domain, count(*) FROM range_trace GROUP BY 1, 2", "SELECT name, domain, calls FROM ranges"),
    (
        "SELECT pid, iteration, sum(duration_ns) FROM gpu_trace WHERE iteration IS NOT NULL GROUP BY 1, 2",
        "SELECT pid, step, gpu_ns FROM iterations WHERE gpu_ns > 0",
    ),
    (
        "SELECT m.name, sum(duration_ns) FROM modules m, gpu_trace g WHERE m.name LIKE '%.%' "
        "AND (g.module = m.name OR starts_with(g.module, m.name || '.')) GROUP BY 1",
        "SELECT name, total_ns FROM modules WHERE name LIKE '%.%' AND total_ns > 0",
    ),
]
TABLES = {name for queries in QUERIES for name in re.findall(r"FROM (\w+)", " ".join(queries))}


def database_of(report):
    database = duckdb.connect()
    for name in TABLES:
        database.register(name, report.table(name))
    return database


@pytest.mark.parametrize(
    "name",
    [
        "kineto_h100_bert.json.gz",
        "kineto_mi300_resnet_train.json.gz",
        "kineto_a100_cudagraph.json.gz",
        "nsys_a100_transformer.sqlite",
        "pytorch/norm_layers.json.gz",
    ],
)
def test_group_bys_equal_the_summary_tables(traces, name):
    database = database_of(optally.load(traces / name))
    for of_events, of_summary in QUERIES:
        assert sorted(database.sql(of_events).fetchall()) == sorted(database.sql(of_summary).fetchall()), of_events


def test_rows_say_where_they_belong(steps):
    report = optally.load(steps)
    keys = ["rank", "iteration", "operator", "path"]
    kernel = report.table("gpu_trace").to_dicts()[4]
    assert [kernel[key] for key in [*keys, "category"]] == [3, 2, "aten::mm", "ProfilerStep#2 > aten::mm", "gemm"]
    call = report.table("api_trace").to_dicts()[5]
    assert [call[key] for key in keys] == [3, 2, "aten::relu", "ProfilerStep#2 > aten::relu"]
    operator = report.table("range_trace", filter="aten::mm").to_dicts()[2]
    assert [operator[key] for key in keys] == [3, 2, "aten::mm", "ProfilerStep#2"]
    assert (operator["duration_ns"], operator["gpu_ns"], operator["is_operator"]) == (3000, 300_000, True)


def test_inferred_iterations_are_numbered_too(tmp_path):
    trace = write_steps(
        tmp_path / "t.json", [[("aten::mm", 100), ("aten::relu", 10), ("aten::sum", 5)]] * 8, marked=False
    )
    kernels = optally.load(trace).table("gpu_trace").to_dicts()
    assert [row["iteration"] for row in kernels] == [step for step in range(8) for _ in range(3)]


def test_work_without_a_launch_is_in_no_iteration(tmp_path):
    orphan = event("kernel", "orphan", 1100, 5, 0, 7, device=0, stream=7, correlation=99)
    events = [event("user_annotation", "ProfilerStep#1", 900, 500), *launch("aten::mm", 1000, 5, 1), orphan]
    kernels = optally.load(write_events(tmp_path / "t.json", events)).table("gpu_trace").to_dicts()
    assert [(row["iteration"], row["path"]) for row in kernels] == [(0, "ProfilerStep#1 > aten::mm"), (None, None)]


def test_a_path_keeps_its_innermost_ranges(tmp_path):
    nested = [event("user_annotation", f"r{depth}", depth, 5000 - 2 * depth) for depth in range(300)]
    trace = write_events(tmp_path / "t.json", [*nested, *launch("aten::mm", 1000, 5, 1)])
    (kernel,) = optally.load(trace).table("gpu_trace").to_dicts()
    assert kernel["path"].split(" > ") == [*(f"r{depth}" for depth in range(201, 300)), "aten::mm"]


def test_several_traces_keep_their_files_and_ranks(tmp_path):
    files = [write_steps(tmp_path / f"r{rank}.json", [[("aten::mm", 10 + rank)]] * 2, rank=rank) for rank in range(3)]
    found = database_of(optally.load(tmp_path)).sql("SELECT file, rank, sum(duration_ns) FROM gpu_trace GROUP BY ALL")
    assert sorted(found.fetchall()) == [(str(files[rank]), rank, 2000 * (10 + rank)) for rank in range(3)]
