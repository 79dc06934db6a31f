"""Open dimensions get defaults that the header states, and formulas are worked out."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.ops.oracle import assert_matches, reference, save_graph


def with_inputs(path, shapes, nodes=None):
    """Without nodes, a model that negates each input."""
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    nodes = nodes or [helper.make_node("Neg", [name], [f"-{name}"]) for name in shapes]
    read = {name for node in nodes for name in node.input}
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes if node.output[0] not in read]
    return save_graph(helper.make_graph(nodes, "test", inputs, outputs), path)


DECODER = {"ids": ["batch", "sequence"], "keys": ["batch", 2, "past", 4]}
CASES = {
    "text": ({"x": ["batch_size", "sequence_length"]}, [], [(1, 128)]),
    "sequence first": ({"x": ["seq", "batch", 5]}, [], [(128, 1, 5)]),
    "image": ({"x": ["N", "num_channels", "height", "width"]}, [], [(1, 3, 224, 224)]),
    "unnamed image": ({"x": [None, None, None, 3]}, ["x:1=5"], [(1, 5, 224, 3)]),
    "dynamo's cache": ({"x": ["s0", 2, "s1", 4], "y": ["2*s1 - (s1 + 1)//3"]}, ["s1=7"], [(1, 2, 7, 4), (12,)]),
    "one new token": ({**DECODER, "mask": ["past + 1"]}, [], [(1, 1), (1, 2, 128, 4), (129,)]),
    "sum": ({**DECODER, "mask": ["past + sequence"]}, ["past=0"], [(1, 128), (1, 2, 0, 4), (128,)]),
    "total": ({**DECODER, "mask": ["total_length"]}, ["sequence=3"], [(1, 3), (1, 2, 128, 4), (131,)]),
    "solved": ({**DECODER, "mask": ["past + 1"]}, ["past + 1=10"], [(1, 1), (1, 2, 9, 4), (10,)]),
    "only in a formula": ({"x": [2, "2*half"]}, ["half=4"], [(2, 8)]),
    "no formula": ({"x": ["batch-size", "n (words)"]}, ["n (words)=4"], [(1, 4)]),
}


@pytest.mark.only_if(holds=lambda device, **_: device == "cpu")
@pytest.mark.parametrize("case", CASES)
def test_sizes(run, tmp_path, case):
    shapes, dims, expected = CASES[case]
    options = [word for dim in dims for word in ("--dim", dim)]
    outputs = run(with_inputs(tmp_path / "m.onnx", shapes), {}, [f"-{name}" for name in shapes], *options)
    assert [output.shape for output in outputs] == expected


def test_the_header_and_a_refusal_state_the_defaults(optally, tmp_path):
    shapes = {"x": ["batch", "past"], "y": ["batch", "past + 1"]}
    stated = "batch=2, past=128 (default), past + 1=129"
    options = ["--dim", "batch=2", "--device", "cpu"]
    optally("run", with_inputs(tmp_path / "m.onnx", shapes), *options, "-o", tmp_path / "capture")
    assert stated in optally("report", tmp_path / "capture").stdout
    unfit = with_inputs(tmp_path / "unfit.onnx", shapes, [helper.make_node("Add", ["x", "y"], ["sum"])])
    assert f"{stated}; --dim" in optally("run", unfit, *options, status=2).stderr


def test_a_formula_that_gives_no_size_is_refused(optally, tmp_path):
    path = with_inputs(tmp_path / "m.onnx", {"x": ["n", "n - 2"]})
    assert "'n - 2' does not work out to a size" in optally("run", path, "--device", "cpu", status=2).stderr


@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
def test_attention_with_an_empty_cache(run, tmp_path, options):
    nodes = [
        helper.make_node("Concat", ["cache", "x"], ["keys"], axis=2),
        helper.make_node("Transpose", ["keys"], ["transposed"], perm=[0, 1, 3, 2]),
        helper.make_node("MatMul", ["x", "transposed"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["weights"]),
        helper.make_node("MatMul", ["weights", "keys"], ["y"]),
    ]
    path = with_inputs(tmp_path / "m.onnx", {"x": [1, 2, 3, 8], "cache": [1, 2, "past", 8]}, nodes)
    x = np.random.default_rng(0).uniform(-1, 1, [1, 2, 3, 8]).astype(np.float32)
    _, expected = reference(path, {"x": x, "cache": x[:, :, :0]})
    assert_matches(run, path, {"x": x}, expected, "--dim", "past=0", *options)
