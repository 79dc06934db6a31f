"""Traces with names that their writer did not escape, and with events that are damaged or make no sense."""

import json
import random

import pytest

from tests.cli.made_up import event, launch, totals

WORK = [*launch("aten::mm", 10, 300, 1), *launch("aten::relu", 400, 100, 2)]
RIGHT = {"aten::mm": 300_000, "aten::relu": 100_000}
# More than a chunk on each side puts an event where the parallel parsers meet it.
FILLER = ",\n".join([json.dumps(event("cuda_sync", "x" * 2000, 1, 1))] * 150)


def trace_with(path, texts, indent=None, padded=False):
    """Puts `texts` between the two operators."""
    events = [json.dumps(each, indent=indent) for each in WORK]
    middle = [FILLER, *texts, FILLER] if padded else texts
    body = ",\n".join([*events[:3], *middle, *events[3:]])
    path.write_text(f'{{"schemaVersion": 1, "traceEvents": [\n{body}\n], "traceName": "t"}}')
    return path


NAMES = [
    r"read D:\data\new\users",
    "ends in a backslash\\",
    'load "alpha" now',
    'the 5" disk\n(1): <module>',
    '"quoted"',
    'split("a", "b")',
    '{"batch": "8", "sizes": {"x": "1"}, "last": ["a"]}',
    'brace "}, and "]',
]


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("indent", [None, 1])
def test_unescaped_names_are_read_as_they_were_written(optally, tmp_path, indent, padded):
    whole = event("user_annotation", "NAME", 600, 5, note="NAME")
    begin = {**event("user_annotation", "NAME", 700, 0), "ph": "B"}
    thread = {"ph": "M", "name": "thread_name", "pid": 500, "tid": 500, "args": {"name": "NAME"}}
    for name in NAMES:
        simple = "{" not in name and "}" not in name
        events = [whole, thread] if simple else [{**whole, "args": {}}]
        texts = [json.dumps(each, indent=indent).replace("NAME", name) for each in [*events, begin]]
        texts.append(json.dumps({"ph": "E", "pid": 500, "tid": 500, "ts": 710}))
        report = optally.json("report", trace_with(tmp_path / "trace", texts, indent, padded))
        assert totals(report, "ops") == RIGHT
        assert [(row["name"], row["host_ns"]) for row in report["tables"]["ranges"] if row["name"] not in RIGHT] == [
            (name, 15_000)
        ]
        assert (report["summary"]["complete"], report["summary"]["warnings"]) == (True, [])


BAD = {
    "overflowed": json.dumps(event("cpu_op", "aten::add", 900, 9223372036854776.0)),
    "as long as the epoch": json.dumps(event("cpu_op", "aten::add", 0, 1.7e15)),
    "negative": json.dumps(event("cpu_op", "aten::add", 900, -5)),
    "no time": json.dumps(event("cpu_op", "aten::add", None, 1)),
    "no duration": '{"ph": "X", "cat": "cpu_op", "name": "aten::add", "ts": 900}',
    "name is a number": json.dumps(event("cpu_op", 7, 900, 1)),
    "no colon": '{"ph" "X"}',
    "metadata": '{"ph": "M", "name": 7}',
    "no object": "null",
    "zeros": "\0" * 100,
    "cut in a string": '{"ph": "X", "cat": "cpu_op", "name": "aten::a',
    "cut in a list": '{"ph": "X", "cat": "kernel", "args": {"grid": [1',
    "no start": '1, 1], "block": [2]}}',
}


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("case", BAD)
def test_a_bad_event_costs_that_event_and_a_warning(optally, tmp_path, case, padded):
    report = optally.json("report", trace_with(tmp_path / "trace", [BAD[case]], padded=padded))
    assert totals(report, "ops") == RIGHT
    [warning] = report["summary"]["warnings"]
    assert warning.startswith("Left out 1 bad event")
    assert report["summary"]["wall_ns"] == 505_000


def test_a_kernel_with_an_absurd_duration_is_a_call_that_was_not_timed(optally, tmp_path):
    texts = [json.dumps(each) for each in launch("aten::mm", 350, 18446744073709552, 3)]
    report = optally.json("report", trace_with(tmp_path / "trace", texts))
    assert totals(report, "ops") == RIGHT
    assert ["could not be timed" in warning for warning in report["summary"]["warnings"]] == [True]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_event_cut_anywhere_costs_no_other(optally, tmp_path, indent):
    text = json.dumps(event("cpu_op", "aten::add", 350, 1, dims=[[1, 2], {"a": "b"}], note="text"), indent=indent)
    rng = random.Random(0)
    for size in rng.sample(range(1, len(text)), 40):
        report = optally.json("report", trace_with(tmp_path / "trace", [text[:size]], indent), "--table", "ops")
        assert totals(report, "ops") == RIGHT, text[:size]
        assert report["summary"]["ignored_events"] == 1, text[:size]


def test_an_export_that_lost_a_call_gives_its_kernel_to_no_other(optally, tmp_path):
    export = optally("export", trace_with(tmp_path / "trace", []), "-o", "/dev/stdout").stdout
    before, _, after = export.rpartition('"cat":"cuda_runtime"')
    (tmp_path / "export").write_text(f'{before}"cat" "cuda_runtime"{after}')
    report = optally.json("report", tmp_path / "export")
    assert (totals(report, "ops")["aten::mm"], report["summary"]["unattributed_ns"]) == (300_000, 100_000)
