"""What --optimize makes of known patterns. test_models.py checks that the results stay right."""

import numpy as np
import pytest

from tests.ops import fusion_cases
from tests.ops.models import MODELS
from tests.ops.oracle import ModelBuilder, reference


@pytest.fixture
def rows(optally, device, tmp_path):
    def rows(model, *options):
        path = model.save(tmp_path / "model.onnx")
        report = optally.json("run", path, "--device", device, "--threads", 1, "--iterations", 2, *options)
        assert all(row["calls"] == 2 for row in report["tables"]["ops"])
        assert report["summary"]["unattributed_ns"] == 0
        return sorted(row["name"] for row in report["tables"]["ops"])

    return rows


def residual_block():
    model = ModelBuilder()
    x = model.input(1, 8, 6, 6)
    y = model.node("Conv", x, model.weight(8, 8, 1, 1))
    y = model.node("BatchNormalization", y, *(model.weight(8, low=0.5) for _ in range(4)))
    model.node("Relu", model.node("Add", x, model.node("Identity", y)))
    return model


def test_a_fused_row_names_its_nodes(rows):
    assert rows(residual_block(), "--optimize") == ["Conv: Conv0 + BatchNormalization1 + Add3 + Relu4"]


def test_without_the_flag_each_node_keeps_its_row(rows):
    model = residual_block()
    assert rows(model) == sorted(f"{node.op_type}: {node.name}" for node in model.nodes)


def test_a_value_that_is_read_twice_ends_a_chain(rows):
    model = ModelBuilder()
    shared = model.node("Relu", model.node("MatMul", model.input(4, 8), model.weight(8, 8)))
    model.node("Neg", model.node("Tanh", shared))
    model.node("Softmax", shared)
    assert rows(model, "--optimize") == ["MatMul: MatMul0 + Relu1", "Softmax: Softmax4", "Tanh: Tanh2 + Neg3"]


@pytest.mark.parametrize(
    ("add_nodes", "wanted"),
    [
        (fusion_cases.gelu, "Gelu"),
        (fusion_cases.tanh_gelu, "Gelu"),
        (fusion_cases.swish, "Swish"),
        (lambda model, x: fusion_cases.layer_normalization(model, x, 8), "LayerNormalization"),
    ],
)
def test_a_decomposed_operator_becomes_one(rows, add_nodes, wanted):
    model = ModelBuilder()
    add_nodes(model, model.input(4, 8))
    assert rows(model, "--optimize") == [f"{wanted}: " + " + ".join(node.name for node in model.nodes)]


@pytest.mark.parametrize("packed", [False, True])
def test_attention_is_one_projection_and_one_kernel(rows, packed):
    model = ModelBuilder()
    fusion_cases.attention(model, tokens=64, size=64, packed=packed, mask=[2, 1, 1, 64])
    model.nodes[-1].attribute[0].ints[:] = [0, 2, 1, 3]
    found = rows(model, "--optimize", "--dtype", "fp16")
    assert [row.split(":")[0] for row in found] == ["Cast", "FusedAttention", "MatMul"]
    named = [name for row in found[1:] for name in row.split(": ")[1].split(" + ")]
    assert sorted(named) == sorted(node.name for node in model.nodes)


def test_nothing_moves_around_the_attention_of_a_vision_transformer(optally, device, tmp_path):
    graph, _, _ = MODELS["torchscript-vit"](tmp_path)
    options = ["--device", device, "--threads", 1, "--dim", "batch=3", "--optimize", "--dtype", "fp16"]
    rows = optally.json("run", graph, *options)["tables"]["ops"]
    working = [row["type"] for row in rows if row["bytes"] > 0 and "encoder_layer_1/" in row["name"]]
    assert sorted(working) == ["FusedAttention", "Gemm", *["LayerNormalization"] * 2, *["MatMul"] * 3]


def test_attention_whose_weights_are_wanted_is_not_computed_twice(rows):
    model = ModelBuilder()
    fusion_cases.attention(model, tokens=64, size=64)
    model.node("Neg", next(node.name for node in model.nodes if node.op_type == "Softmax"))
    assert not [row for row in rows(model, "--optimize", "--dtype", "fp16") if row.startswith("FusedAttention")]


def test_the_cpu_reads_shared_keys_and_values_where_they_are(optally, tmp_path):
    model = ModelBuilder()
    fusion_cases.grouped_attention(model)
    path = model.save(tmp_path / "model.onnx")
    rows = optally.json("run", path, "--device", "cpu", "--threads", 1, "--optimize")["tables"]["ops"]
    assert [row["type"] for row in rows] == ["FusedAttention"]


def test_a_nan_reaches_only_the_windows_that_hold_it(run, tmp_path):
    """Under --optimize, this convolution on the CPU is Winograd's."""
    model = ModelBuilder()
    x = model.input(1, 2, 16, 16)
    model.inputs[x][0, 0, [0, 5, 10], [0, 6, 13]] = np.nan
    y = model.node("Conv", x, model.weight(16, 2, 1, 1))
    y = model.node("Conv", y, model.weight(16, 16, 3, 3), pads=[1] * 4)
    y = model.node("Conv", y, model.weight(1, 16, 1, 1))
    path = model.save(tmp_path / "model.onnx")
    (actual,) = run(path, model.inputs, [y], "--optimize")
    assert np.isnan(actual).sum() == 4 + 9 + 9
    np.testing.assert_allclose(actual, reference(path, model.inputs)[1][y], atol=1e-3)


def test_attention_with_shared_keys_and_values_is_fused_on_every_device(rows):
    model = ModelBuilder()
    fusion_cases.grouped_attention(model, queries=64, keys=64, size=64)
    assert [row for row in rows(model, "--optimize", "--dtype", "fp16") if row.startswith("FusedAttention")]


def test_images_become_tokens_and_images_again_without_a_copy(optally, tmp_path):
    model = ModelBuilder()
    fusion_cases.through_tokens(model)
    rows = optally.json("run", model.save(tmp_path / "model.onnx"), "--device", "cpu")["tables"]["ops"]
    assert sorted(row["type"] for row in rows if row["bytes"] > 0) == ["Conv", "Conv", "MatMul"]
