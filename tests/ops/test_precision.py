"""Graphs that go wrong if --dtype narrows everything."""

import numpy as np
import pytest

from tests.ops.fusion_cases import layer_normalization, number
from tests.ops.oracle import ModelBuilder, assert_matches, reference

LOWEST = np.finfo(np.float32).min


def large_squares(model):
    layer_normalization(model, model.input(4, 64, low=-2000, high=2000), 64)


def repeated_squares(model):
    x = model.input(2, 8, low=-900, high=900)
    for axis in (0, 1):
        model.node("Sqrt", model.node("ReduceMean", model.node("Pow", x, number(model, 2)), model.constant([axis])))


def two_masks(model):
    scores = model.input(4, 16, low=-3, high=3)
    for first in (3, 5):
        hidden = model.given(np.float32(np.arange(16) >= first))
        scores = model.node("Add", scores, model.node("Mul", hidden, number(model, LOWEST)))
    model.node("Softmax", scores)


def numbers_out_of_range(model):
    model.node("Div", model.input(8, low=-9e3, high=9e3), number(model, 1e6))
    product = model.node("MatMul", model.input(2, 8, low=-1e3, high=1e3), model.weight(8, 8, low=-0.05, high=0.05))
    model.node("Mul", product, number(model, 1e-6))
    model.node("Log", model.input(8, low=1e5, high=1e7))


def zero_rows_normalised(model):
    """The ways in which exporters write x / max(norm, epsilon)."""
    x = model.given(model.uniform([3, 8], -1, 1) * np.float32([[1], [0], [1]]))
    epsilon, axes = number(model, 1e-12), model.constant([1])
    for guard in ["Max", "Clip", "Add"]:
        norm = model.node(guard, model.node("ReduceL2", x, axes), epsilon)
        model.node("Div", x, norm)
        model.node("Div", x, model.node("Expand", norm, model.constant([3, 8])))
        squares = model.node(guard, model.node("ReduceSumSquare", x, axes), epsilon)
        model.node("Mul", x, model.node("Reciprocal", model.node("Sqrt", squares)))


def indices_as_floats(model):
    ids = model.node("Cast", model.given(np.float32([257, 1001, 2049, 4001])), to=7)
    model.node("Gather", model.weight(5000, 4), ids)
    halves = model.node("Div", model.node("Cast", model.given([515, 1003, 4099]), to=1), number(model, 2))
    model.node("Gather", model.weight(5000, 4), model.node("Cast", model.node("Floor", halves), to=7))


def rotary_angles(model):
    positions = model.node("Cast", model.given(np.arange(3000, 3016)[None]), to=1)
    model.node("Sin", model.node("Transpose", model.node("MatMul", model.weight(8, 1), positions)))


@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("fp16", 5e-3), ("bf16", 4e-2)])
@pytest.mark.parametrize(
    "fill",
    [
        large_squares,
        repeated_squares,
        zero_rows_normalised,
        two_masks,
        numbers_out_of_range,
        indices_as_floats,
        rotary_angles,
    ],
)
def test_results_stay_near(run, tmp_path, fill, dtype, tolerance, options):
    model = ModelBuilder()
    fill(model)
    path = model.save(tmp_path / "model.onnx")
    assert_matches(run, path, *reference(path, model.inputs), "--dtype", dtype, *options, tolerance=tolerance)
