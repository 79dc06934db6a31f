"""optally run --engine onnxruntime."""

import collections
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from tests.ops.models import downloaded

# Our own engine runs neither DequantizeLinear nor a NonZero of computed values.
QUANTISED = """
main (int64[batch, sequence] ids, int64[batch] lengths, float[1] speed) => (float[] y, int64[] found, int64[] ids_copy,
      int64[] lengths_copy)
  <uint8[5, 2] table = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, float scale = {0.5}, float[1] bias = {1}> {
  [lookup] rows = Gather(table, ids)
  [dequantise] real = DequantizeLinear(rows, scale)
  [twice] doubled = Add(bias, bias)
  [shift] shifted = Add(real, doubled)
  [stretch] y = Div(shifted, speed)
  [search] found = NonZero(ids)
  [copy] ids_copy = Identity(ids)
  [copy2] lengths_copy = Identity(lengths)
}"""
PLAIN = """main (float[batch, 64] x) => (float[] y) { [first] a = Relu(x) [second] y = Sqrt(x) }"""


def parsed(path, text):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 17, "ai.onnx.ml": 3]> {text}'), path)
    return path


@pytest.fixture
def ort(optally):
    """Finds the library through the python3 on the path, as a user's run does."""

    def ort(model, *options, device="cpu", env=None, **process):
        env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", **(env or {})}
        arguments = ["--engine", "onnxruntime", "--device", device, "--threads", 1, *options]
        return optally("run", model, *arguments, env=env, **process)

    return ort


@pytest.fixture
def quantised(tmp_path):
    return parsed(tmp_path / "m.onnx", QUANTISED)


def saved(folder):
    return {path.stem: np.load(path) for path in folder.iterdir()}


@pytest.mark.parametrize("warmup", [0, 2])
def test_the_report_has_each_node_in_the_timed_iterations(optally, ort, quantised, tmp_path, warmup):
    capture, temporary = tmp_path / "run.optally", tmp_path / "tmp"
    temporary.mkdir()
    options = ["--warmup", warmup, "--iterations", 5, "--dim", "batch=2", "--label", "a note", "-o", capture]
    text = ort(quantised, *options, env={"TMPDIR": str(temporary)}).stdout
    for phrase in [
        f"m.onnx, ONNX Runtime {onnxruntime.__version__}, a note",
        "CPUExecutionProvider",
        "batch=2, sequence=128 (default)",
        "1 thread: ran on the CPU",
    ]:
        assert phrase in text
        assert phrase in " ".join(optally("report", capture).stdout.split())
    assert not list(temporary.iterdir())

    report = optally.json("report", capture)
    nodes = {f"{node.op_type}: {node.name}" for node in onnx.load(quantised).graph.node}
    assert {row["name"]: row["calls"] for row in report["tables"]["ops"]} == dict.fromkeys(nodes, 5)
    assert report["summary"]["iterations"] == 5
    assert {row["calls"] for row in optally.json("report", capture, "--phase", "all")["tables"]["ops"]} == {5 + warmup}


def test_generated_inputs_are_sensible_and_outputs_are_saved(ort, quantised, tmp_path):
    ort(quantised, "--save-outputs", tmp_path / "out")
    outputs = saved(tmp_path / "out")
    assert set(outputs["ids_copy"].flat) == set(range(5))
    assert outputs["lengths_copy"].tolist() == [128]
    real = np.arange(10).reshape(5, 2)[outputs["ids_copy"]] / 2
    np.testing.assert_array_equal(outputs["y"], real + 2)
    np.testing.assert_array_equal(outputs["found"], np.nonzero(outputs["ids_copy"]))


@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
def test_given_inputs_and_weights_are_used_even_if_folded(ort, quantised, tmp_path, options):
    given = {"ids": np.int64([[4, 1]]), "speed": np.float32([2]), "bias": np.float32([10])}
    for name, values in given.items():
        np.save(tmp_path / name, values)
    inputs = [word for name in given for word in ("--input", f"{name}={tmp_path / name}.npy")]
    text = ort(quantised, *inputs, *options, "--save-outputs", tmp_path / "out", "--table", "ops").stdout
    assert saved(tmp_path / "out")["y"].tolist() == [[[12, 12.25], [10.5, 10.75]]]
    assert ("Add: twice" in text) == (not options)


def test_both_engines_get_the_same_inputs_and_diff_compares_them(optally, ort, tmp_path):
    model = parsed(tmp_path / "m.onnx", PLAIN)
    ours = optally("run", model, "--device", "cpu", "-o", tmp_path / "ours", "--save-outputs", tmp_path / "a")
    theirs = ort(model, "-o", tmp_path / "theirs", "--save-outputs", tmp_path / "b")
    np.testing.assert_allclose(saved(tmp_path / "a")["y"], saved(tmp_path / "b")["y"], rtol=1e-6, equal_nan=True)
    for result in (ours, theirs):
        assert "the output 'y' is not finite" in result.stderr
        assert "Do not trust" in result.stdout
    assert "ONNX Runtime" in optally("diff", tmp_path / "ours", tmp_path / "theirs").stdout
    rows = optally.json("diff", tmp_path / "ours", tmp_path / "theirs")["tables"]["ops"]
    (row,) = [row for row in rows if row["name"] == "Sqrt: second"]
    assert row["old_calls"] == row["new_calls"] == 1


def test_the_nodes_of_a_branch_get_the_rows(optally, ort, tmp_path):
    """A merged decoder is one If, with the whole network in each branch."""
    text = """main (float[2] x, bool use_cache_branch) => (float[2] y) { [merged] y = If(use_cache_branch) <
      then_branch = t () => (float[2] a) { [cached] a = Abs(x) },
      else_branch = e () => (float[2] b) { b = Neg(x) }> }"""
    ort(parsed(tmp_path / "m.onnx", text), "-o", tmp_path / "run")
    tables = optally.json("report", tmp_path / "run")["tables"]
    assert [row["name"] for row in tables["ops"]] == ["Abs: cached"]
    assert "If (merged)" in [row["name"] for row in tables["ranges"]]


def test_an_output_that_is_no_tensor_is_left_out(ort, tmp_path):
    text = "main (float[2] x) => (seq(float[]) parts, float[] y) { parts = SplitToSequence(x) y = Abs(x) }"
    message = ort(parsed(tmp_path / "m.onnx", text), "--save-outputs", tmp_path / "out").stderr
    assert "'parts' is not saved" in message
    assert list(saved(tmp_path / "out")) == ["y"]


@pytest.mark.parametrize(
    ("body", "options", "phrase"),
    [
        ("y = Relu(x)", ["--train"], "--train needs optally's own engine"),
        ("y = Relu(x)", ["--dtype", "fp16"], "--dtype fp16 needs optally's own engine"),
        ("y = Relu(x)", ["--dim", "m=2"], "no input has a dimension called 'm'"),
        ("y = Nothing(x)", [], "Nothing"),
        ("y = Reshape(x, three)", [], "n=1 (default); --dim"),
    ],
)
def test_bad_input_leaves_no_file(ort, tmp_path, body, options, phrase):
    model = parsed(tmp_path / "m.onnx", f"main (float[n] x) => (float[] y) <int64[1] three = {{3}}> {{ {body} }}")
    assert phrase in ort(model, *options, "-o", tmp_path / "run", env={"TMPDIR": str(tmp_path)}, status=2).stderr
    assert list(tmp_path.iterdir()) == [model]


def test_weights_follow_the_links_of_hugging_faces_cache_and_no_others(ort, quantised, tmp_path):
    model = onnx.load(quantised)
    table = model.graph.initializer[0]
    table.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table), table.name))
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    onnx.save(model, tmp_path / "blobs/m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "snapshot/m.onnx").symlink_to("../blobs/m.onnx")
    (tmp_path / "blobs/data").rename(tmp_path / "blobs/hash")
    (tmp_path / "snapshot/data").symlink_to("../blobs/hash")
    ort(tmp_path / "snapshot/m.onnx", "--save-outputs", tmp_path / "out")
    assert saved(tmp_path / "out")["y"].max() == 6.5
    np.save(tmp_path / "bias", np.float32([0]))
    ort(tmp_path / "snapshot/m.onnx", "--input", f"bias={tmp_path}/bias.npy", "--save-outputs", tmp_path / "other")
    assert saved(tmp_path / "other")["y"].max() == 4.5
    (tmp_path / "blobs/hash").rename(tmp_path / "elsewhere")
    (tmp_path / "blobs/hash").symlink_to("../elsewhere")
    assert "leads out of the model's folder" in ort(tmp_path / "snapshot/m.onnx", status=2).stderr


def test_the_library_is_found_beside_a_wheel_or_else_asked_for(optally, bin_dir, quantised, tmp_path):
    package = tmp_path / "site-packages/optally"
    (package / "bin").mkdir(parents=True)
    shutil.copy(bin_dir / "optally", package / "bin")
    (package / "lib").symlink_to(bin_dir.parent / "lib")
    installed = type(optally)(package / "bin/optally")
    command = ["run", quantised, "--engine", "onnxruntime", "--device", "cpu", "--threads", 1]
    bare = {"PATH": str(tmp_path), "CONDA_PREFIX": str(tmp_path)}
    assert "pip install onnxruntime" in installed(*command, env=bare, status=3).stderr
    assert "does not load" in installed(*command, env={"OPTALLY_ONNXRUNTIME": str(quantised)}, status=3).stderr
    (package.parent / "onnxruntime").symlink_to(Path(onnxruntime.__file__).parent)
    assert "DequantizeLinear" in installed(*command, env=bare).stdout


@pytest.mark.only_if(holds=lambda device, **_: device == "cuda")
@pytest.mark.parametrize("choice", ["auto", "cuda"])
def test_the_cpu_is_not_used_in_place_of_a_gpu(ort, quantised, device, choice):
    """The tests' ONNX Runtime has no CUDA provider."""
    message = ort(quantised, device=choice, status=3).stderr
    assert "cannot use cuda:0" in message
    assert "install onnxruntime-gpu" in message


def test_nodes_that_fall_back_to_the_cpu_are_counted(optally, tmp_path):
    """The profile is made up, since the tests have no CUDA provider."""
    common = {"pid": 1, "tid": 1, "ph": "X"}
    events = [{**common, "cat": "Session", "name": "model_run", "ts": 0, "dur": 50}]
    for number, provider in enumerate(["CUDA", "CPU", "CUDA"]):
        node = {"cat": "Node", "name": f"n{number}_kernel_time", "ts": 10 * number + 1, "dur": 5}
        events.append({**common, **node, "args": {"op_name": "Add", "provider": f"{provider}ExecutionProvider"}})
    (tmp_path / "profile.json").write_text(json.dumps(events))
    summary = optally.json("report", tmp_path / "profile.json")["summary"]
    assert summary["properties"]["providers"] == "CPUExecutionProvider for 1 node, CUDAExecutionProvider for 2 nodes"
    assert "1 of 3 nodes ran on the CPU, not on CUDAExecutionProvider." in summary["warnings"]


def export_lstm(path):
    import torch

    axes = {"x": {0: "sequence", 1: "batch"}}
    module = torch.nn.LSTM(32, 64, num_layers=2, bidirectional=True)
    torch.onnx.export(module, (torch.zeros(5, 1, 32),), path, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return path


def export_ssdlite(path):
    import torch
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    module = ssdlite320_mobilenet_v3_large(weights_backbone=None).eval()
    torch.onnx.export(module, (torch.rand(1, 3, 320, 320),), path, dynamo=False)
    return path


PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# How to get each, an operator that it needs, and the fewest elements that its largest output has on sensible inputs.
REAL_MODELS = {
    "minilm": (
        lambda _: downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
        "MatMulInteger",
        128 * 384,
    ),
    "piper": (lambda _: downloaded("rhasspy/piper-voices", PIPER), "RandomNormalLike", 22050),
    "kokoro": (lambda _: downloaded("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"), "STFT", 24000),
    "lstm": (export_lstm, "LSTM", 128 * 128),
    "ssdlite": (export_ssdlite, "NonMaxSuppression", 4),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_MODELS)
def test_a_real_model_gives_an_operator_table(optally, ort, tmp_path, name):
    provide, needed, elements = REAL_MODELS[name]
    path = provide(tmp_path / "m.onnx")
    assert f"{path} --engine onnxruntime" in optally("run", path, "--device", "cpu", status=2).stderr
    result = ort(path, "--warmup", 0, "--iterations", 1, "-o", tmp_path / "run", "--save-outputs", tmp_path / "out")
    assert not result.stderr
    assert max(output.size for output in saved(tmp_path / "out").values()) >= elements
    rows = collections.Counter(row["type"] for row in optally.json("report", tmp_path / "run")["tables"]["ops"])
    in_file = collections.Counter(node.op_type for node in onnx.load(path).graph.node)
    assert rows[needed] >= max(in_file[needed], 1)
