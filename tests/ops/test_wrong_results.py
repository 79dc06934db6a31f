"""No NaN turns into a number, a result that is not finite is reported, and an index out of range is an error."""

import numpy as np
import pytest

from tests.ops.oracle import ModelBuilder, reference

ACTIVATIONS = "Relu Clip HardSigmoid HardSwish LeakyRelu Sigmoid Tanh Gelu Elu Selu Softplus Mish Exp Abs"
BOTH = pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])


def activate(model, op, x):
    bounds = [model.constant(np.float32(bound)) for bound in (0, 6)] if op == "Clip" else []
    return model.node(op, x, *bounds)


def assert_same_nans(run, path, inputs, expected, *options):
    for (name, wanted), actual in zip(expected.items(), run(path, inputs, expected, *options), strict=True):
        assert np.isnan(wanted).any(), name
        np.testing.assert_allclose(actual, wanted, atol=1e-4, equal_nan=True, err_msg=name)


@BOTH
@pytest.mark.parametrize("source", ["input", "computed", "constant"])
def test_a_nan_stays_where_onnx_runtime_keeps_it(run, tmp_path, source, options):
    model = ModelBuilder()
    values = model.uniform([1, 16, 4, 4], 0.1, 2)
    values[0, 3, 1, 2] = np.nan if source == "input" else -1
    x = model.constant(values) if source == "constant" else model.given(values)
    x = x if source == "input" else model.node("Log", x)
    for op in ACTIVATIONS.split():
        activate(model, op, x)
        activate(model, op, model.node("Conv", x, model.weight(16, 16, 1, 1)))
        activate(model, op, model.node("MatMul", x, model.weight(4, 4)))
    for op in ["Softmax", "LogSoftmax"]:
        model.node(op, x, axis=1)
    model.node("Resize", x, "", model.constant(np.float32([1, 1, 2, 2])))
    model.node("AveragePool", x, kernel_shape=[2, 2])
    path = model.save(tmp_path / "m.onnx", 20)
    inputs, expected = reference(path, model.inputs)
    # ONNX Runtime's vectorised softmaxes lose a NaN too, so NumPy says where theirs belong.
    logits = values if source == "input" else np.log(np.where(values < 0, np.nan, values))
    softmax = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    expected |= {name: np.log(softmax) if "Log" in name else softmax for name in expected if "Softmax" in name}
    assert_same_nans(run, path, inputs, expected, *options)


@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_a_max_pool_keeps_a_nan_at_any_tap(run, tmp_path, dtype):
    model = ModelBuilder(real=np.float16)
    x = model.uniform([1, 16, 4, 4], -1, 1)
    for tap in range(4):
        x[0, tap, tap // 2, tap % 2] = np.nan
    y = model.node("MaxPool", model.given(x), kernel_shape=[2, 2], strides=[2, 2])
    expected = {y: x.reshape(1, 16, 2, 2, 2, 2).max((3, 5))}
    assert_same_nans(run, model.save(tmp_path / "m.onnx"), model.inputs, expected, "--dtype", dtype)


@BOTH
def test_infinities_that_cancel_inside_a_kernel_give_nan(run, tmp_path, options):
    model = ModelBuilder()
    x = model.node("Log", model.given(np.float32([[0, 0], [1, 1]])))
    y = model.node("Relu", model.node("MatMul", x, model.constant(np.float32([[1], [-1]]))))
    assert_same_nans(run, model.save(tmp_path / "m.onnx"), model.inputs, {y: np.float32([[np.nan], [0]])}, *options)


def test_attention_keeps_a_nan(run, tmp_path):
    model = ModelBuilder()
    keys = model.uniform([1, 4, 16, 8], -1, 1)
    keys[0, 1, 3, 5] = np.nan
    scores = model.node("MatMul", model.input(1, 4, 8, 16), model.given(keys))
    y = model.node("MatMul", model.node("Softmax", scores), model.input(1, 4, 8, 16))
    (actual,) = run(model.save(tmp_path / "m.onnx"), model.inputs, [y], "--optimize")
    assert np.isnan(actual).mean((0, 2, 3)).tolist() == [0, 1, 0, 0]


def masked(model, scores):
    return model.node("Softmax", model.node("Add", scores, model.constant(np.float32([0, 0, 0, -np.inf]))))


def warnings_of(optally, device, path, *options):
    result = optally("run", path, "--device", device, "--iterations", 1, *options)
    assert ("Do not trust" in result.stdout) == ("warning" in result.stderr)
    return result.stderr, "kernels that keep them" in result.stdout


def test_a_mask_is_no_reason_to_warn_or_to_slow_down(optally, device, tmp_path):
    model = ModelBuilder()
    masked(model, model.node("Min", model.input(4, 4), model.constant(np.float32(np.inf))))
    assert warnings_of(optally, device, model.save(tmp_path / "m.onnx")) == ("", False)


def test_the_warning_names_the_node_that_made_the_nan(optally, device, tmp_path):
    model = ModelBuilder()
    root = model.node("Sqrt", model.node("Sub", masked(model, model.input(4, 4)), model.constant(np.float32(1))))
    y = masked(model, model.node("Neg", root))
    message, _ = warnings_of(optally, device, model.save(tmp_path / "m.onnx"))
    assert f"the output '{y}' is not finite, starting at node '{root}' (Sqrt)\n" in message


@pytest.mark.parametrize(("row", "phrase"), [(0, "the weight 'w0' is not finite"), (1, "which reads the weight 'w0'")])
def test_a_weight_that_is_not_finite_is_named_even_if_unused(optally, device, tmp_path, row, phrase):
    model = ModelBuilder()
    model.node("Gather", model.constant(np.float32([1, np.nan])), model.given([row]))
    np.save(tmp_path / "x.npy", [row])
    message, _ = warnings_of(optally, device, model.save(tmp_path / "m.onnx"), "--input", f"x0={tmp_path}/x.npy")
    assert phrase in message
    assert "node 'Gather0'" in message


@pytest.mark.parametrize("op", ["Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"])
def test_a_computed_index_out_of_range_is_an_error(run, tmp_path, op):
    """The load cannot know these indices: it does not work out floats of so many elements."""
    model = ModelBuilder()
    shape = [40, 1] if op.endswith("ND") else [40]
    indices = model.node("Cast", model.node("Neg", model.input(*shape)), to=7)
    y = model.node(op, model.weight(50), indices, *[model.weight(40)] * op.startswith("Scatter"))
    path = model.save(tmp_path / "m.onnx")
    for last, valid in [(49, True), (-50, True), (50, False), (-51, False)]:
        given = {"x0": -np.float32([*range(1, 40), last]).reshape(shape)}
        if valid:
            np.testing.assert_array_equal(run(path, given, [y])[0], reference(path, given)[1][y])
        else:
            assert f"node '{y}' ({op}): index {last} is outside an axis of size 50" in run(path, given, [], status=2)
