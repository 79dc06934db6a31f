"""Whole graphs against ONNX Runtime."""

import shutil
import subprocess

import numpy as np
import onnx
import pytest

from tests.ops.models import DEPLOYED, MODELS, narrow_model
from tests.ops.onnx_data import LIGHT_MODELS, light_model, read_tensor
from tests.ops.oracle import ModelBuilder, assert_matches, reference

# The largest error over the largest output, against ONNX Runtime in fp32.
TOLERANCES = {"tf32": 2e-2, "fp16": 2e-2, "bf16": 1.5e-1}
RESNETS = ["sample-resnet18", "torchscript-resnet50"]
LIBRARY_CASES = [
    f"case-{name}" for name in ("attentions", "convolution_epilogues", "convolutions", "gemm_epilogues", "gemms")
]
WITHOUT_CONVOLUTIONS = [
    *("case-attentions", "case-broadcasts", "case-gemms", "case-pools", "case-gemm_epilogues"),
    *("case-rearrangements", "case-shape_arithmetic", "case-shared_and_constant_inputs", "case-decomposed_operators"),
    *("case-grouped_attentions", "case-linear_layers_of_one_row"),
    *("sample-mlp", "torchscript-bert", "torchscript-gpt2", "published-minilm"),
]


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, tmp_path_factory):
    """Some take 600 MB on disk, so only one exists at a time."""
    folder = tmp_path_factory.mktemp("model")
    yield MODELS[name](folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def expected(model):
    return reference(*model[1:])


@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
def test_outputs_match_onnx_runtime(run, model, expected, options):
    assert_matches(run, model[0], *expected, *options)


@pytest.mark.only_if(holds=lambda name, **_: name in DEPLOYED)
def test_every_node_is_in_a_row_or_folded(optally, device, model):
    graph = onnx.load(model[0], load_external_data=False).graph
    dims = {dim.dim_param for x in graph.input for dim in x.type.tensor_type.shape.dim} - {""}
    options = ["--device", device, "--threads", 1, "--warmup", 0, "--iterations", 1, "--optimize"]
    report = optally.json("run", model[0], *options, *(f"--dim={dim}=2" for dim in dims))
    rows = {row["name"]: row["name"].split(": ", 1)[1].split(" + ") for row in report["tables"]["ops"]}
    nodes = {node["name"]: node["row"] for node in report["tables"]["nodes"]}
    assert sorted(nodes) == sorted(node.name for node in graph.node)
    assert all(row == "folded" or node in rows[row] for node, row in nodes.items())
    never_folded = [node.name for node in graph.node if node.op_type in ("Conv", "Gemm", "Softmax")]
    assert never_folded and all(nodes[node] != "folded" for node in never_folded)
    assert report["summary"]["unattributed_ns"] == 0


@pytest.mark.only_if(holds=lambda name, **_: not name.startswith(("case", "light")))
@pytest.mark.only_if(holds=lambda device, dtype, **_: device == "cuda" or dtype != "tf32")
@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_lower_precisions_stay_close(run, model, expected, dtype, options):
    assert_matches(run, model[0], *expected, "--dtype", dtype, *options, tolerance=TOLERANCES[dtype])


@pytest.mark.only_if(holds=lambda name, device, **_: name in LIBRARY_CASES and device == "cuda")
@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_library_cases_in_16_bits(run, model, expected, dtype, options):
    """A GPU uses NHWC and fused attention only in 16 bits. Cancellation makes tiny outputs inexact, hence the scale."""
    assert_matches(run, model[0], *expected, "--dtype", dtype, *options, tolerance=TOLERANCES[dtype], least_scale=1)


@pytest.mark.only_if(holds=lambda name, device, **_: name in RESNETS and device == "cuda")
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [([], 1e-4), (["--optimize", "--dtype", "fp16"], TOLERANCES["fp16"])],
    ids=["plain", "deployed"],
)
def test_from_graph_to_report(optally, run, model, expected, tmp_path, options, tolerance):
    capture, exported = tmp_path / "run.optally", tmp_path / "run.json"
    assert_matches(run, model[0], *expected, *options, "-o", capture, tolerance=tolerance)
    report = optally.json("report", capture)
    summary, tables = report["summary"], report["tables"]
    assert [summary[key] for key in ("unattributed_ns", "dropped_records", "launches_without_record")] == [0, 0, 0]
    convolutions = sum(node.op_type == "Conv" for node in onnx.load(model[1]).graph.node)
    assert sum(row["type"] == "Conv" and row["total_ns"] > 0 for row in tables["ops"]) == convolutions
    assert sum(row["calls"] for row in tables["gpu"] if row["kind"] == "kernel") > convolutions
    assert ("cudaGraphLaunch" if options else "cudaLaunchKernel") in {row["name"] for row in tables["api"]}
    optally("export", capture, "-o", exported)
    assert optally.json("report", exported)["tables"] == tables


@pytest.mark.only_if(holds=lambda name: name not in WITHOUT_CONVOLUTIONS and not name.startswith("dynamo"))
def test_cudnn_plans_every_convolution(bin_dir, model):
    """Both exporters give a network the same convolutions, so one of them is enough."""
    planner = bin_dir / "plan_convolutions"
    if not planner.exists():
        pytest.skip("plan_convolutions was not built")
    graph = onnx.load(model[1], load_external_data=False).graph
    dims = {dim.dim_param for x in graph.input for dim in x.type.tensor_type.shape.dim} - {""}
    convolutions = sum(node.op_type == "Conv" for node in graph.node)
    assert convolutions > 0, "it belongs in WITHOUT_CONVOLUTIONS"
    result = subprocess.run([planner, model[0], *dims], capture_output=True, text=True, timeout=420)
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == 2 * convolutions  # fp32 and TF32


@pytest.mark.only_if(holds=lambda device, **_: device == "cpu")
@pytest.mark.parametrize("light", LIGHT_MODELS)
def test_light_model_as_published(run, light):
    """A softmax of equal, huge logits needs every channel summed in one order, which cuDNN does not promise."""
    graph, output = light_model(light)
    (actual,) = run(graph, {}, [onnx.load(graph).graph.output[0].name])
    np.testing.assert_allclose(actual, read_tensor(output), rtol=2e-3)


@pytest.mark.parametrize(("architecture", "exporter"), [("bert", "dynamo"), ("convnext", "torchscript")])
def test_a_model_stored_in_fp16_runs(run, tmp_path, architecture, exporter):
    from samples.export_model import export

    if exporter == "dynamo":
        pytest.importorskip("onnxscript")
    module, example = narrow_model(architecture)
    inputs = {name: (x.half() if x.is_floating_point() else x) for name, x in example.items()}
    wanted = {"output": module(*example.values()).detach().half().numpy()}
    export(module.half(), inputs, tmp_path / "model.onnx", exporter)
    given = {name: x.numpy() for name, x in inputs.items()}
    for options in [[], ["--optimize"], ["--dtype", "fp32"]]:
        assert_matches(run, tmp_path / "model.onnx", given, wanted, *options, tolerance=TOLERANCES["fp16"])


def test_a_long_model_of_an_old_opset_keeps_its_meaning(run, tmp_path):
    """Upgrading these operators adds nodes and values."""
    model = ModelBuilder()
    x = model.input(2, 3, 4)
    for step in range(300):
        rows = model.node("Softmax", model.node("Unsqueeze", x, axes=[step % 3]), axis=1 + step % 2)
        x = model.node("Add", model.node("Dropout", model.node("Squeeze", rows, axes=[step % 3])), x)
    path = model.save(tmp_path / "model.onnx", opset=9)
    assert_matches(run, path, *reference(path))
