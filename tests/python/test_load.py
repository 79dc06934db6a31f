"""`load` and `diff` give what the command gives, in types that the usual libraries take."""

import gzip
import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import duckdb
import optally
import polars
import pyarrow
import pyarrow.parquet
import pytest

from tests.cli.made_up import launch, write_events, write_steps


def rows(table):
    return pyarrow.table(table).to_pylist()


@pytest.mark.filterwarnings("ignore::optally.TraceWarning")
@pytest.mark.parametrize(
    "names",
    [
        ["kineto_h100_bert.json.gz"],
        ["nsys_h100_2gpu_nvtx.sqlite"],
        ["pytorch/norm_layers.json.gz"],
        ["kineto_multirank_rank0.json.gz", "kineto_multirank_rank1.json.gz"],
    ],
    ids=lambda names: names[0],
)
def test_every_table_equals_the_commands(command, traces, names):
    files = [traces / name for name in names]
    report = optally.load(files)
    assert report.summary == command.json("report", *files)["summary"]
    expected = command.json("report", *files, "--table", ",".join(report.table_names))["tables"]
    assert len(expected) > 40
    for name, table in expected.items():
        if name not in ("findings", "evidence"):
            assert rows(report.table(name)) == table, name
    # Asking for `ranks` makes a single process a rank, which findings would take in.
    assert rows(report.table("findings")) == command.json("report", *files, "--table", "findings")["tables"]["findings"]


@pytest.mark.parametrize("format", ["text", "csv", "json", "markdown", "html"])
def test_every_format_equals_the_commands(command, steps, format):
    expected = command("report", steps, "--format", format, "--steps", "1:").stdout
    assert optally.load(steps, steps="1:").render(format) == expected


def test_a_style_equals_the_commands(command, steps):
    report = optally.load(steps)
    for style in ("nvprof", "theano"):
        assert report.render(style=style) == command("report", steps, "--style", style).stdout


@pytest.mark.parametrize(
    ("options", "microseconds"),
    [
        ({}, 1550),
        ({"steps": None}, 1550),
        ({"steps": 0}, 110),
        ({"steps": -1}, 510),
        ({"steps": "3:"}, 920),
        ({"steps": slice(1, 3)}, 520),
        ({"within": "relu"}, 50),
        ({"from_": "120us", "to": "300us"}, 200),
        ({"iteration_range": "aten::mm", "steps": 1}, 200),
        ({"tables": ["ops"]}, 1550),
    ],
)
def test_keywords_are_the_commands_options(steps, options, microseconds):
    report = optally.load(steps, **options)
    assert report.summary["gpu_ns"] == 1000 * microseconds
    for table, column in [("gpu", "total_ns"), ("gpu_trace", "duration_ns")]:
        assert sum(row[column] for row in rows(report.table(table))) == 1000 * microseconds


def test_rows_are_chosen_and_sorted(steps):
    report = optally.load(steps, category={"mine": "relu"})
    assert [row["name"] for row in rows(report.table("categories"))] == ["gemm", "mine"]
    assert [row["name"] for row in rows(report.table("ops", sort="total", ascending=True, top=1))] == ["aten::relu"]
    assert [row["total_ns"] for row in report.table("ops", filter="mm").to_dicts()] == [1_500_000]
    assert len(rows(optally.load(steps, top=3).table("gpu_trace"))) == 3
    assert "aten::relu" not in str(report.table("ops", top=1))
    assert report.table("summary").to_dicts() == rows(report.table("summary"))


def test_pandas_polars_and_duckdb_take_a_table_as_it_is(steps):
    ops = optally.load(steps).table("ops")
    expected = [("aten::mm", 1_500_000), ("aten::relu", 50_000)]
    frame = ops.to_pandas()
    assert list(zip(frame["name"], frame["total_ns"], strict=True)) == expected
    assert (str(frame["flops"].dtype), frame["flops"].isna().all()) == ("Int64", True)
    assert polars.DataFrame(ops).select("name", "total_ns").rows() == expected
    assert duckdb.sql("SELECT name, total_ns FROM ops").fetchall() == expected


def test_fields_have_types_and_descriptions(steps, root):
    table = optally.load(steps).table("ops")
    field = pyarrow.schema(table).field("total_ns")
    assert (field.type, field.metadata[b"unit"]) == (pyarrow.int64(), b"nanoseconds")
    assert field.metadata[b"description"].decode() == table.columns["total_ns"]
    assert f"| {table.columns['total_ns']} |" in (root / "docs/tables.md").read_text()


def test_none_of_those_libraries_is_needed(script, steps):
    printed = script(f"""
        import sys
        sys.modules.update(dict.fromkeys(["pyarrow", "pandas", "numpy", "polars", "duckdb", "typing_extensions"]))
        import optally
        table = optally.load({str(steps)!r}).table("ops")
        print(table.to_dicts()[0]["name"], type(table.__arrow_c_stream__()).__name__)
        try:
            table.to_pandas()
        except ImportError as error:
            print(error)
    """)
    assert printed == "aten::mm PyCapsule\nto_pandas() needs pandas: pip install pandas\n"


def test_names_that_are_not_utf8_give_valid_arrow(command, tmp_path):
    trace = write_events(tmp_path / "caf\udce9.json", launch("aten::\u00e9 \U0010feff", 1000, 5, 1))
    table = optally.load(trace).table("gpu_trace").to_arrow()
    table.validate(full=True)
    assert table.to_pylist() == command.json("report", trace, "--table", "gpu_trace")["tables"]["gpu_trace"]


@pytest.mark.parametrize(
    ("name", "options", "arguments"),
    [
        ("missing.json", {}, []),
        ("notes.txt", {}, []),
        ("steps.json", {"steps": "x"}, ["--steps", "x"]),
        ("steps.json", {"steps": 9}, ["--steps", "9"]),
        ("steps.json", {"within": "("}, ["--within", "("]),
        ("steps.json", {"from_": 5}, ["--from", "5"]),
        ("steps.json", {"tables": "opz"}, ["--table", "opz"]),
        ("steps.json", {"sort": "size", "tables": "api"}, ["--sort", "size", "--table", "api"]),
    ],
)
def test_errors_have_the_commands_messages(command, steps, name, options, arguments):
    (steps.parent / "notes.txt").write_text("no trace")
    with pytest.raises(optally.Error) as raised:
        optally.load(steps.parent / name, **options)
    assert f"optally: {raised.value}\n" == command("report", steps.parent / name, *arguments, status=2).stderr


def test_mistakes_in_calls_are_named(steps):
    with pytest.raises(TypeError, match="no option 'step'; choose from steps"):
        optally.load(steps, step=1)
    with pytest.raises(TypeError, match="steps cannot be a list"):
        optally.load(steps, steps=[1, 2])
    with pytest.raises(optally.Error, match="there are no traces"):
        optally.load([])
    with pytest.raises(optally.Error, match="no column 'size'"):
        optally.load(steps).table("api", sort="size")


def test_what_the_figures_lack_is_a_warning_at_the_users_line(steps):
    steps.write_text(steps.read_text()[:-400])
    with pytest.warns(optally.TraceWarning) as caught:
        report = optally.load(steps)
    assert [str(warning.message) for warning in caught] == report.summary["warnings"]
    assert (report.summary["complete"], caught[0].filename) == (False, __file__)


def test_a_report_outlives_its_file_and_its_folder(steps, monkeypatch):
    monkeypatch.chdir(steps.parent)
    report = optally.load(steps.name)
    monkeypatch.chdir("/")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(rows(report.table("gpu_trace"))), range(16))) == {10}
    steps.unlink()
    table = report.table("gpu_trace")
    report = None
    assert len(rows(table)) == 10


def test_a_file_that_is_gone_when_it_is_read_again_is_an_error(tmp_path):
    files = [write_steps(tmp_path / f"{rank}.json", [[("aten::mm", 5 + rank)]], rank=rank) for rank in range(6)]
    table = optally.load(tmp_path).table("gpu_trace")
    files[3].unlink()
    with pytest.raises(optally.Error, match=r"3\.json"):
        table.to_arrow()


def test_export_equals_the_commands_and_replaces_only_with_force(command, steps, tmp_path):
    report = optally.load(steps, steps="2:")
    report.export(tmp_path / "ours.json.gz")
    command("export", steps, "--steps", "2:", "-o", tmp_path / "theirs.json")
    assert gzip.decompress((tmp_path / "ours.json.gz").read_bytes()) == (tmp_path / "theirs.json").read_bytes()
    with pytest.raises(optally.Error, match="exists"):
        report.export(tmp_path / "theirs.json")
    report.export(tmp_path / "theirs.json", force=True)
    with pytest.raises(optally.Error, match="is the input"):
        report.export(steps, force=True)


def test_to_parquet_writes_a_file_for_each_table(command, steps, tmp_path):
    report = optally.load(steps)
    report.to_parquet(tmp_path / "out")
    expected = command.json("report", steps)["tables"]
    names = {*expected, "summary", "gpu_trace", "api_trace", "range_trace"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == {f"{name}.parquet" for name in names}
    ops = pyarrow.parquet.read_table(tmp_path / "out/ops.parquet")
    assert (ops.to_pylist(), ops.schema.field("total_ns").metadata[b"unit"]) == (expected["ops"], b"nanoseconds")
    with pytest.raises(optally.Error, match="force=True"):
        report.to_parquet(tmp_path / "out", tables="ops")
    report.to_parquet(tmp_path / "out", tables="ops", force=True)


@pytest.fixture
def runs(tmp_path):
    def write(name, microseconds):
        return write_steps(tmp_path / name, [[("aten::mm", microseconds + step % 2)] for step in range(20)])

    return write("old.json", 1000), write("new.json", 1500)


def test_diff_equals_the_commands(command, runs):
    expected = command.json("diff", *runs, "--fail-above", "5", status=1)
    result = optally.diff(*runs, fail_above=5)
    assert result.summary == expected["summary"]
    assert result.summary["regressions"] > 0
    assert {name: rows(result.table(name)) for name in result.table_names} == expected["tables"]
    assert str(result) == command("diff", *runs, "--fail-above", "5", status=1).stdout


def test_diff_takes_reports_with_their_own_parts(steps):
    with warnings.catch_warnings(action="ignore"):
        result = optally.diff(optally.load(steps, steps=0), [optally.load(steps, steps=2)])
    (row,) = json.loads(result.render("json", tables="ops", filter="mm"))["tables"]["ops"]
    assert (row["old_ns"], row["new_ns"]) == (100_000, 300_000)
    with pytest.raises(optally.Error, match="different values of iteration_range"):
        optally.diff(optally.load(steps, iteration_range="mm"), optally.load(steps, iteration_range="relu"))
    with pytest.raises(optally.Error, match="a run on each side"):
        optally.diff(steps, [])


def test_the_manuals_examples_run(root, traces, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trace.json.gz").symlink_to(traces / "kineto_v100_resnet50_2021.json.gz")
    (tmp_path / "traces").mkdir()
    for rank in range(2):
        write_steps(tmp_path / f"traces/{rank}.json", [[("aten::mm", 123 + rank)]], rank=rank)
    names = {}
    with warnings.catch_warnings(action="ignore", category=optally.TraceWarning):
        for example in re.findall(r"^```python\n(.*?)^```", (root / "docs/python.md").read_text(), re.M | re.S):
            exec(example, names)
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("convolution", "123000", "124000"))


def test_a_file_that_has_changed_is_not_mixed_into_a_report(tmp_path):
    files = [write_steps(tmp_path / f"{rank}.json", [[("aten::mm", 5 + rank)]], rank=rank) for rank in range(6)]
    table = optally.load(tmp_path).table("gpu_trace")
    write_steps(files[3], [[("aten::mm", 5000)]], rank=3)
    with pytest.raises(optally.Error, match=r"3\.json has changed since it was loaded"):
        table.to_arrow()


def test_a_reports_choice_of_rows_neither_cuts_its_parquet_files_nor_breaks_other_tables(steps, tmp_path):
    report = optally.load(steps, top=1, sort="median", ascending=0)
    assert [row["name"] for row in report.table("ops").to_dicts()] == ["aten::mm"]
    assert len(report.table("gpu_trace").to_dicts()) == 1
    report.to_parquet(tmp_path / "out", tables="gpu_trace")
    assert pyarrow.parquet.read_metadata(tmp_path / "out/gpu_trace.parquet").num_rows == 10


def test_a_folder_goes_on_without_a_rank_that_never_opened(tmp_path):
    (tmp_path / "rank0.json").touch()
    for rank in range(1, 7):
        write_steps(tmp_path / f"rank{rank}.json", [[("aten::mm", rank)]], rank=rank)
    with pytest.warns(optally.TraceWarning) as caught:
        report = optally.load(tmp_path, tables="ops")
    assert any("1 of the 7 ranks" in str(warning.message) for warning in caught)
    assert (report.summary["complete"], report.summary["gpu_ns"]) == (False, 21_000)
    assert [row["rank"] for row in rows(report.table("gpu_trace"))] == [1, 2, 3, 4, 5, 6]

    (tmp_path / "rank3.json").unlink()
    with pytest.raises(optally.Error, match=r"rank3\.json"):
        report.table("launches")
