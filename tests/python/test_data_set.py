"""`optally.to_parquet`, on a real Dask cluster and without one."""

import gzip
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cloudpickle
import distributed
import duckdb
import optally
import pyarrow.dataset
import pytest

from tests.cli.made_up import write_steps

RANKS = 12
TABLES = ["gpu_trace", "range_trace", "ops", "summary"]
# Each query gives the names, calls and totals of a table of the report.
GROUP_BYS = {
    "gpu": "SELECT name, count(*), sum(duration_ns) FROM gpu_trace GROUP BY name",
    "categories": "SELECT category, count(*), sum(duration_ns) FROM gpu_trace GROUP BY category",
    "types": "SELECT operator_type, count(*), sum(gpu_ns) FROM range_trace WHERE is_operator GROUP BY operator_type",
    "ops": "SELECT name, sum(calls), sum(total_ns) FROM ops GROUP BY name",
}


@pytest.fixture
def job(tmp_path):
    """Every rank's trace has the same name, in a folder of its own."""
    operators = [
        [[("aten::mm", 100 + rank, "sgemm"), ("nccl:all_reduce", 50, "ncclKernel")]] * 4 for rank in range(RANKS)
    ]
    return [str(write_steps(tmp_path / f"node{rank}/t.json", operators[rank], rank=rank)) for rank in range(RANKS)]


def in_duckdb(folder):
    database = duckdb.connect()
    for table in TABLES:
        database.execute(f"CREATE VIEW {table} AS FROM read_parquet('{folder}/{table}/*/*.parquet')")
    return lambda query: database.sql(query).fetchall()


def assert_equals_report(query, command, files):
    report = command.json("report", *files)["tables"]
    for table, group_by in GROUP_BYS.items():
        assert sorted(map(tuple, query(group_by))) == sorted(
            (r["name"], r["calls"], r["total_ns"]) for r in report[table]
        )
    by_rank = query("SELECT rank, sum(duration_ns) FROM gpu_trace GROUP BY rank")
    assert sorted(map(tuple, by_rank)) == sorted((row["rank"], row["gpu_ns"]) for row in report["ranks"])


def die_once_while_writing(marker):
    """Runs in each worker. The first to get that far is killed with a part of a trace's tables written."""
    import pyarrow.parquet

    close = pyarrow.parquet.ParquetWriter.close
    closed = []

    def close_or_die(writer):
        closed.append(None)
        if len(closed) == 7 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        close(writer)

    pyarrow.parquet.ParquetWriter.close = close_or_die


def test_on_dask_with_a_killed_worker_and_a_damaged_file(command, job, tmp_path):
    damaged = tmp_path / "damaged.json.gz"
    damaged.write_bytes(b"\x1f\x8b" + bytes(100))
    folder = tmp_path / "data"
    cluster = distributed.LocalCluster(
        n_workers=3, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    )
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with cluster, distributed.Client(cluster, timeout=300) as client:
        client.run(die_once_while_writing, tmp_path / "killed")
        with pytest.warns(optally.TraceWarning, match="1 of 13 traces were not converted"):
            first = optally.to_parquet([*job, damaged], folder, executor=client.get_executor(), tables=TABLES)
        assert (tmp_path / "killed").exists()
        assert (first.converted, first.skipped, list(first.failed)) == (job, [], [str(damaged)])
        assert f"optally: {first.failed[str(damaged)]}\n" == command("report", damaged, status=2).stderr
        assert list(folder.rglob("*.tmp")) == []
        assert_equals_report(in_duckdb(folder), command, job)

        written = {path: path.stat().st_mtime_ns for path in folder.rglob("*.parquet")}
        write_steps(damaged, [[("aten::mm", 7, "sgemm")]], rank=RANKS)
        second = optally.to_parquet([*job, damaged], folder, executor=client.get_executor(), tables=TABLES)
    assert second == ([str(damaged)], job, {}, [])
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert_equals_report(in_duckdb(folder), command, [*job, damaged])


def test_a_rerun_redoes_only_what_changed_or_is_missing(command, job, tmp_path):
    folder = tmp_path / "data"
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert optally.to_parquet(job + job[:1], folder, executor=pool, tables=TABLES).converted == job
    write_steps(Path(job[1]), [[("aten::mm", 999, "sgemm")]], rank=1)
    next(folder.glob("ops/*/part.parquet")).unlink()
    again = optally.to_parquet(job, folder, tables=TABLES)
    assert job[1] in again.converted
    assert len(again.converted) <= 2
    assert_equals_report(in_duckdb(folder), command, job)
    assert pyarrow.dataset.dataset(folder / "summary", partitioning="hive").to_table()["trace"].length() == RANKS


def test_a_trace_that_is_cut_short_is_named_on_every_run(job, tmp_path):
    Path(job[0]).write_text(Path(job[0]).read_text()[:-300])
    for _ in range(2):
        with pytest.warns(optally.TraceWarning, match="1 of 2 traces are incomplete"):
            assert optally.to_parquet(job[:2], tmp_path / "data", tables="ops").incomplete == job[:1]


def test_it_mixes_no_options_and_loses_no_files(job, tmp_path):
    optally.to_parquet(job[:1], tmp_path / "data", tables="ops")
    with pytest.raises(optally.Error, match="made with other options"):
        optally.to_parquet(job, tmp_path / "data", tables="ops", steps="1:")
    Path(job[0]).unlink()
    with pytest.warns(optally.TraceWarning, match="No such file"):
        optally.to_parquet(job[:1], tmp_path / "data", tables="ops")
    assert len(list(tmp_path.glob("data/ops/*/part.parquet"))) == 1
    (tmp_path / "mine/ops").mkdir(parents=True)
    with pytest.raises(optally.Error, match="did not write"):
        optally.to_parquet(job, tmp_path / "mine")


def test_a_trace_that_was_moved_and_gzipped_counts_once(command, job, tmp_path):
    optally.to_parquet(job, tmp_path / "data", tables=TABLES)
    moved = tmp_path / "moved.json.gz"
    moved.write_bytes(gzip.compress(Path(job[0]).read_bytes()))
    optally.to_parquet(moved, tmp_path / "data", tables=TABLES)
    assert_equals_report(in_duckdb(tmp_path / "data"), command, job)


def test_empty_ranks_and_folders_are_failures(tmp_path):
    good = write_steps(tmp_path / "job/rank0.json", [[("aten::mm", 5)]], rank=0)
    (tmp_path / "job/rank1.json").touch()
    (tmp_path / "none").mkdir()
    with pytest.warns(optally.TraceWarning, match="not converted"):
        result = optally.to_parquet([tmp_path / "job", tmp_path / "none"], tmp_path / "data", tables="ops")
    assert result.converted == [str(good)]
    assert "the file is empty" in result.failed[str(tmp_path / "job/rank1.json")]
    assert "holds no traces" in result.failed[str(tmp_path / "none")]


@pytest.mark.slow
def test_in_spark(command, job, tmp_path):
    """It needs Java, and pyspark on the path."""
    from pyspark.sql import SparkSession

    optally.to_parquet(job, tmp_path / "data")
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.config("spark.driver.host", "127.0.0.1").getOrCreate() as spark:
        for table in (tmp_path / "data").glob("[a-z]*"):
            spark.read.parquet(str(table)).createOrReplaceTempView(table.name)
        assert_equals_report(lambda query: spark.sql(query).collect(), command, job)
