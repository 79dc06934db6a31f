"""A program that links the tracer and the report library."""

import json
import shutil
import signal
import subprocess

import pytest


@pytest.fixture
def embedder(bin_dir):
    return bin_dir / "client_embedder"


def test_results_come_back_to_the_program_and_to_files(embedder, report, tmp_path):
    printed = json.loads(subprocess.check_output([embedder, "results", tmp_path]))
    (operator,) = printed["tables"]["ops"]
    assert [operator[key] for key in ("name", "type", "calls", "flops", "bytes")] == ["scale", "Mul", 30, 128, None]
    assert printed["summary"]["properties"] == {"label": "second"}
    assert printed["summary"]["complete"]
    assert (operator["flops_per_second"] is not None) == printed["summary"]["gpu_traced"]
    for saved in ("saved.optally", "saved.json"):
        found = report(tmp_path / saved)
        assert found.calls() == {"scale": 30, "through NVTX": 30}
        assert found.tables == printed["tables"]


def test_nodes_and_lifetimes_reach_the_export_in_order(embedder, tmp_path):
    subprocess.check_output([embedder, "results", tmp_path])
    header = json.loads((tmp_path / "saved.json").read_text())["optally"]
    assert [tuple(entry.values()) for entry in header["assignments"]] == [
        ("times", "Mul", "scale", 0),
        ("plus", "Add", "scale", 0),
        ("size", "Shape", "", 0),
    ]
    assert header["operators"][0]["outputs"][0]["alive_until"] == "scale"


def test_a_thousand_starts_and_stops(embedded, embedder):
    assert embedded(embedder, "cycles", env={}).calls() == {"on": 2000}


def test_a_named_capture_outlives_a_kill(embedder, report, capture):
    assert subprocess.run([embedder, "crash", capture]).returncode == -signal.SIGKILL
    assert report(capture).calls() == {"opened before": 1, "done": 10_000}
    assert not report(capture).summary["complete"]


def test_a_forked_child_stays_out_of_its_parents_capture(embedded, embedder):
    assert embedded(embedder, "forks", env={}).calls() == {"parent": 2}


def test_misuse_gets_a_reason_and_harms_nothing(embedder, capture):
    capture.write_text("precious")
    reasons = subprocess.check_output([embedder, "misuse", capture], text=True).splitlines()
    for reason, expected in zip(reasons, ["nothing", "exists", "already open", "never opened", "exists"], strict=True):
        assert expected in reason
    assert capture.read_text() == "precious"


def test_another_nvtx_tool_is_not_displaced(embedded, embedder, lib_dir, tmp_path):
    other = shutil.copy(lib_dir / "liboptally_tracer.so", tmp_path / "libother_tool.so")
    ours = embedded(embedder, "cycles", env={"NVTX_INJECTION64_PATH": other})
    assert ours.calls() == {}
    assert ours.says("libother_tool.so")


def test_the_tracer_is_a_guest(lib_dir):
    library = lib_dir / "liboptally_tracer.so"
    dynamic = subprocess.check_output(["readelf", "--dynamic", "--dyn-syms", "--wide", library], text=True).splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in dynamic if "(NEEDED)" in line}
    assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64", "ld-linux-aarch64"}
    exported = [line.split()[-1] for line in dynamic if " DEFAULT " in line and " UND " not in line]
    assert "optally_start" in exported
    assert all(name.startswith(("optally_", "InitializeInjection")) for name in exported)
