"""Our own kernels against ONNX Runtime, which computes in float32 from the same numbers."""

import numpy as np
import onnx
import pytest

from tests.ops.operator_cases import CASES, einsums, integers
from tests.ops.oracle import ModelBuilder, assert_matches, reference

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
# Of the largest magnitude in an output: two roundings in a 16-bit type.
TOLERANCES = {np.dtype(np.float32): 1e-4, np.dtype(np.float16): 2**-10, BFLOAT16: 2**-7}
RUNS = [
    pytest.param(case, real, id=f"{case.__name__}-{real}")
    for case in CASES
    for real in TOLERANCES
    if real == np.float32 or case not in (integers, einsums)
]


@pytest.mark.parametrize(("case", "real"), RUNS)
def test_random_uses(run, tmp_path, case, real):
    model = ModelBuilder(real=real)
    case(model)
    _, expected = reference(model.save(tmp_path / "float32.onnx"), model.inputs)
    assert any(wanted.size for wanted in expected.values())
    results = run(model.save(tmp_path / "real.onnx", in_real=True), model.real_inputs(), expected)
    for (name, wanted), saved in zip(expected.items(), results, strict=True):
        assert saved.shape == wanted.shape, name
        if wanted.dtype != np.float32:
            np.testing.assert_array_equal(saved, wanted, err_msg=name, strict=True)
            continue
        actual = saved if name.startswith("LayerNormalization") and "." in name else saved.view(real)
        error = np.abs(actual.astype(np.float32) - wanted).max(initial=0)
        assert error <= TOLERANCES[real] * np.abs(wanted).max(initial=0), name


def test_sums_of_millions_stay_accurate(run, tmp_path):
    model = ModelBuilder()
    x = model.input(1_000_000, 4, low=100, high=101)
    names = [model.node("ReduceSum", x), model.node("ReduceSum", x, model.constant([0]))]
    exact = model.inputs[x].astype(np.float64)
    for actual, axis in zip(run(model.save(tmp_path / "m.onnx"), model.inputs, names), [None, 0], strict=True):
        np.testing.assert_allclose(actual, exact.sum(axis, keepdims=True), rtol=1e-6)


def test_wild_computed_indices_are_refused_before_a_kernel_uses_them(run, tmp_path):
    model = ModelBuilder()
    table = model.input(5, 3)
    # So many floats are not worked out at load.
    wild = model.node("Floor", model.given(np.float32([1e18, -1e18, np.nan, 5, -6] * 20)))
    indices = model.node("Cast", wild, to=onnx.TensorProto.INT64)
    model.node("Gather", table, indices)
    message = run(model.save(tmp_path / "m.onnx"), model.inputs, [], status=2)
    assert f"(Gather): index {int(np.float32(1e18))} is outside an axis of size 5" in message


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 12, 13, 17])
def test_old_opsets_keep_their_meaning(run, tmp_path, opset):
    model = ModelBuilder()
    x = model.input(2, 4, 5, 6)

    def either(op, since, **lists):
        """They are inputs from that opset on, and attributes before."""
        if opset < since:
            return model.node(op, x, **lists)
        return model.node(
            op, x, *(model.constant(np.float32(v) if isinstance(v, float) else v) for v in lists.values())
        )

    either("Slice", 10, starts=[1, -4], ends=[2**63 - 1, -1], axes=[1, 3])
    either("Pad", 11, pads=[0, 0, 1, 2, 0, 1, 0, 3], value=0.5)
    either("Clip", 11, min=-0.25, max=0.5)
    either("Unsqueeze", 13, axes=[0, 3])
    either("ReduceSum", 13, axes=[1, 2])
    either("ReduceMax", 18, axes=[3])
    either("Dropout", 12, ratio=0.25)
    model.outputs(2, "Split", x, axis=1)
    model.node("Softmax", x)
    model.node("LogSoftmax", x, axis=2)
    model.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    for mode in ["nearest", "linear"]:
        scales = np.float32([1, 1, 2, 3])
        if opset < 9:
            model.node("Upsample", x, scales=scales.tolist(), mode=mode)
        else:
            region = [model.constant(np.float32([]))] * (opset > 10)
            model.node("Upsample" if opset == 9 else "Resize", x, *region, model.constant(scales), mode=mode)
    path = model.save(tmp_path / "old.onnx", opset)
    assert_matches(run, path, *reference(path))
