"""`optally report` as a user meets it: options, formats, files and the terminal."""

import csv
import io

import pytest

from tests.cli.made_up import write_trace
from tests.cli.terminal import on_terminal

LONG_KERNEL = f"void library::detail::transform<library::ScaleFunctor<float>, {'unsigned int, ' * 30}4>(float*, int)"


@pytest.fixture
def trace(tmp_path):
    launches = [("aten::mm", "gemm", 50), ("aten::mul", LONG_KERNEL, 30), ("aten::mm", "gemm", 70)]
    launches += [("aten::relu", "clamp", 4)] * 3 + [("aten::copy_", "Memcpy HtoD (Pageable -> Device)", 9)]
    return write_trace(tmp_path / "trace.json", launches)


def names(optally, trace, table, *options):
    return [row["name"] for row in optally.json("report", trace, "--table", table, *options)["tables"][table]]


def table_names(optally, trace):
    return optally("report", trace, "--table", "?", status=2).stderr.split("choose from ")[1].strip().split(", ")


def test_json_has_the_fixed_fields(optally, trace):
    result = optally.json("report", trace)
    assert result["schema"] == 1
    expected = {"gpu_ns": 171_000, "gpu_busy_ns": 171_000, "unattributed_ns": 0, "dropped_records": 0, "complete": True}
    assert expected.items() <= result["summary"].items()
    for table, row in {
        "gpu": {"name": "gemm", "kind": "kernel", "calls": 2, "total_ns": 120_000},
        "api": {"name": "cudaLaunchKernel", "calls": 7, "total_ns": 35_000},
        "ranges": {
            "name": "aten::mm",
            "domain": "",
            "host_ns": 42_000,
            "gpu_self_ns": 120_000,
            "gpu_total_ns": 120_000,
        },
        "range_gpu": {"range": "aten::mm", "domain": "", "name": "gemm", "calls": 2, "total_ns": 120_000},
        "range_api": {"range": "aten::relu", "domain": "", "name": "cudaLaunchKernel", "calls": 3, "total_ns": 15_000},
        "ops": {"name": "aten::mm", "type": "aten::mm", "calls": 2, "total_ns": 120_000, "flops": None, "bytes": None},
        "types": {"name": "aten::mm", "calls": 2, "total_ns": 120_000},
    }.items():
        assert row.items() <= result["tables"][table][0].items()


def test_sort_top_and_filter(optally, trace):
    assert names(optally, trace, "ops") == ["aten::mm", "aten::mul", "aten::relu", "aten::copy_"]
    assert names(optally, trace, "ops", "--ascending", "--top", 1) == ["aten::copy_"]
    assert names(optally, trace, "ops", "--sort", "Calls", "--top", 2) == ["aten::relu", "aten::mm"]
    assert names(optally, trace, "ops", "--filter", r"::m\w+$", "--sort", "median", "--ascending") == [
        "aten::mul",
        "aten::mm",
    ]
    assert names(optally, trace, "gpu_trace", "--sort", "duration", "--top", 3) == ["gemm", "gemm", LONG_KERNEL]
    assert "... 3 more rows: 51.00 us, 29.8%" in optally("report", trace, "--top", 1).stdout


def test_every_table_sorts_by_every_column_both_ways(optally, trace):
    steps = ["--iteration-range", "^step"]
    for table in set(table_names(optally, trace)) - {"summary", "tree"}:
        rows = optally.json("report", trace, "--table", table, *steps)["tables"][table]
        for column in rows[0] if rows else []:
            values = [row[column] for row in rows if row[column] is not None]
            if len(set(values)) < 2 or column.startswith("cumulative"):
                continue
            for direction in ([], ["--ascending"]):
                result = optally.json("report", trace, "--table", table, "--sort", column, *direction, *steps)
                actual = [row[column] for row in result["tables"][table]][: len(values)]
                assert actual == sorted(values, reverse=not direction), (table, column)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--table", "kernels"], "choose from summary, ops,"),
        (["--table", "gpu", "--sort", "speed"], "gpu: name, percent, total_ns, calls, median_ns"),
        (["--style", "theano", "--sort", "p95"], "theano_class: percent"),
        (["--style", "caffe"], "theano"),
        (["--format", "xml"], "markdown"),
        (["--phase", "start"], "warm-up"),
        (["--filter", "a)(b"], "--filter"),
        (["--iteration-range", "["], "--iteration-range"),
        (["--top", "-1"], "--top"),
        (["--log-file", "no/such/folder"], "no/such/folder"),
    ],
)
def test_bad_options_are_refused_before_any_trace_is_read(optally, tmp_path, options, message):
    result = optally("report", "missing.json", *options, status=2, cwd=tmp_path)
    assert message in result.stderr
    assert not result.stdout


def test_log_file_is_written_whole_and_replaced_only_with_force(optally, trace, tmp_path):
    log = tmp_path / "report.txt"
    optally("report", trace, tmp_path / "missing.json", "--log-file", log, status=2)
    assert list(tmp_path.iterdir()) == [trace]
    assert not optally("report", trace, "--log-file", log).stdout
    assert "--force" in optally("report", trace, "--log-file", log, "--format", "csv", status=2).stderr
    assert log.read_text() == optally("report", trace).stdout
    optally("report", trace, "--log-file", log, "--format", "csv", "--force")
    assert log.read_text().startswith("table,name,")
    assert "would replace the trace" in optally("report", trace, "--log-file", trace, "--force", status=2).stderr


def test_csv_is_one_table_with_the_values_of_json(optally, trace):
    result = optally.json("report", trace)
    rows = list(csv.DictReader(io.StringIO(optally("report", trace, "--format", "csv").stdout), strict=True))
    assert rows[0]["gpu_ns"] == str(result["summary"]["gpu_ns"])
    for table, expected in result["tables"].items():
        assert [row["name"] for row in rows if row["table"] == table] == [row.get("name") or "" for row in expected]
    assert optally("report", trace, "--format", "csv", "--table", "api").stdout.startswith("name,percent,total_ns,")


def test_a_filter_is_quick_on_a_very_long_name(optally, tmp_path):
    trace = write_trace(tmp_path / "trace.json", [("aten::mm", "a" * 200_000, 5)])
    assert names(optally, trace, "gpu", "--filter", "(a+)+b") == []


@pytest.mark.parametrize("columns", [60, 80, 132])
def test_text_fits_the_terminal(optally, trace, columns):
    for tables in ([], ["--table", "ops,gpu,launches,range_gpu"]):
        text = on_terminal(optally, columns, "report", trace, *tables, NO_COLOR="1")
        assert "\x1b" not in text
        assert "transform<" in text
        assert max(len(line) for line in text.splitlines()[1:]) <= columns


def test_only_a_terminal_gets_colour_and_short_names_in_a_table(optally, trace):
    assert "\x1b[" in on_terminal(optally, 100, "report", trace)
    piped = optally("report", trace, "--table", "gpu").stdout
    assert LONG_KERNEL in piped
    assert "\x1b" not in piped


def test_losses_reach_the_reader_of_csv(optally, trace):
    trace.write_text(trace.read_text()[:-200])
    assert "incomplete" in optally("report", trace, "--format", "csv", "--table", "gpu").stderr


def test_a_run_on_the_cpu_does_not_warn_about_the_gpu(optally, root):
    result = optally.json("run", root / "samples" / "mlp.json", "--device", "cpu", "--iterations", 3)
    assert [warning for warning in result["summary"]["warnings"] if "machine was busy" not in warning] == []
    assert result["summary"]["measure"] == "host"
    assert result["tables"]["gpu"] == []


@pytest.mark.parametrize("command", ["", "run", "record", "report", "diff", "export", "nvprof", "doctor"])
def test_help_has_examples(optally, command):
    examples = optally(*command.split(), "--help").stdout.partition("Examples:")[2]
    assert f"  optally {command}" in examples
