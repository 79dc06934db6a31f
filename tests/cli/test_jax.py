"""Profiles that JAX really makes, on the CPU."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.made_up import by_name

PROGRAM = Path(__file__).with_name("jax_training.py")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    # ./dev test unpacks JAX beside the tests' environment, so that no other test's libraries find it.
    environment = {**os.environ, "PYTHONPATH": str(Path(sys.prefix).parent / "jax"), "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, PROGRAM, folder / "waits", folder / "runs_ahead"], env=environment, check=True)
    return folder


def one(folder, pattern):
    [path] = folder.glob(f"waits/plugins/profile/*/{pattern}")
    return path


def microseconds_of(name, events):
    """On an idle machine XLA hands some thunks to its thread pool. Their `end:` events then lie outside them."""

    def spans(wanted):
        return sorted((e["ts"], e["ts"] + e["dur"], e["tid"]) for e in events if e.get("name") == wanted)

    def holds(thunk, end):
        return thunk[2] == end[2] and thunk[0] <= end[0] and end[1] <= thunk[1] + 1e-4

    thunks, ends = spans(name), spans(f"end: {name}")
    handed_over = [thunk for thunk in thunks if not any(holds(thunk, end) for end in ends)]
    late = sorted(end[1] for end in ends if not any(holds(thunk, end) for thunk in thunks))
    waits = sum(max(end - thunk[1], 0) for thunk, end in zip(handed_over, late, strict=True))
    return sum(end - start for start, end, _ in thunks) + waits


@pytest.mark.parametrize("pattern", ["", "*.xplane.pb", "*.trace.json.gz", "perfetto_trace.json.gz"])
def test_every_form_has_the_time_of_jaxs_own_events(optally, logs, pattern):
    events = json.loads(gzip.decompress(one(logs, "*.trace.json.gz").read_bytes()))["traceEvents"]
    thunks = [event for event in events if "hlo_op" in event.get("args", {}) and not event["name"].startswith("while")]
    steps = [event for event in events if event.get("name") == "train"]
    tables = optally.json("report", one(logs, pattern) if pattern else logs / "waits", "--table", "ops,iterations")[
        "tables"
    ]
    assert sum(row["calls"] for row in tables["ops"]) == len(thunks)
    expected = sum(microseconds_of(name, events) for name in {thunk["name"] for thunk in thunks})
    assert sum(row["total_ns"] for row in tables["ops"]) == pytest.approx(expected * 1000, abs=len(thunks))
    assert [row["wall_ns"] for row in tables["iterations"]] == pytest.approx([e["dur"] * 1000 for e in steps], abs=1)


def test_the_compiled_program_gives_modules_lines_and_flops(optally, logs):
    document = optally.json("report", logs / "waits")
    modules = by_name(document, "modules")
    assert modules.keys() == {"step", "step.encoder", "step.encoder.Dense_0", "step.head", "iterate"}
    assert modules["step.encoder.Dense_0"]["forward_ns"] > 0
    assert modules["step.encoder.Dense_0"]["backward_ns"] > 0
    assert modules["iterate"]["backward_ns"] == 0

    # The first layer has one gradient and the second has two.
    flops = sum(row["flops"] * row["calls"] for row in document["tables"]["ops"] if row["type"] == "dot")
    assert flops == 3 * (2 * (2 * 128 * 256 * 512) + 3 * (2 * 128 * 512 * 384) + 4 * (2 * 256**3))

    source = PROGRAM.read_text().splitlines()
    lines = {source[row["line"] - 1].strip(): row for row in document["tables"]["lines"]}
    assert lines["hidden = x @ weights[0]"]["total_ns"] == modules["step.encoder.Dense_0"]["total_ns"]


def test_steps_that_only_dispatch_are_not_iterations(optally, logs):
    assert "block_until_ready" in optally("report", logs / "runs_ahead").stdout
    assert "block_until_ready" not in optally("report", logs / "waits").stdout


def test_an_export_reports_the_same_and_is_a_repeat(optally, logs, tmp_path):
    (tmp_path / "h.xplane.pb").write_bytes(one(logs, "*.xplane.pb").read_bytes())
    optally("export", logs / "waits", "-o", tmp_path / "export.json")
    tables = optally.json("report", logs / "waits")["tables"]
    assert optally.json("report", tmp_path / "export.json")["tables"] == tables
    assert optally.json("report", tmp_path)["tables"] == tables
