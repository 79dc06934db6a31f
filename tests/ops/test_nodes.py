"""ONNX's own node tests, for every supported operator. Those of one opset run as one model, which saves a minute."""

import re

import numpy as np
import onnx.compose
import pytest

from tests.ops.onnx_data import DATA, OPERATORS, node_tests, read_tensor
from tests.ops.oracle import ModelBuilder, save_graph


def why_refused(folder):
    if "training_dropout" in folder.name and "zero_ratio" not in folder.name:
        return "training_mode is not supported"
    attributes = node_tests()[folder].graph.node[0].attribute
    if any(each.name == "qk_matmul_output_mode" and each.i in (1, 2) for each in attributes):
        return "ONNX 1.22 swapped them"
    return None


def opset_of(folder):
    return next(entry.version for entry in node_tests()[folder].opset_import if not entry.domain)


def tensors(folder, kind, values):
    return {value.name: read_tensor(folder / "test_data_set_0" / f"{kind}_{i}.pb") for i, value in enumerate(values)}


ACCEPTED = [folder for folder in node_tests() if not why_refused(folder)]


@pytest.mark.parametrize("opset", sorted({opset_of(folder) for folder in ACCEPTED}))
def test_nodes_of_opset(run, tmp_path, opset):
    merged, inputs, expected = onnx.GraphProto(), {}, {}
    for folder in (folder for folder in ACCEPTED if opset_of(folder) == opset):
        graph = onnx.compose.add_prefix_graph(node_tests()[folder].graph, f"{folder.name}.")
        merged.MergeFrom(graph)
        inputs |= tensors(folder, "input", graph.input)
        expected |= tensors(folder, "output", graph.output)
    results = run(save_graph(merged, tmp_path / "merged.onnx", opset), inputs, expected)
    for (name, wanted), saved in zip(expected.items(), results, strict=True):
        actual = saved.view(wanted.dtype) if saved.dtype.kind == "V" else saved
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), name
        if wanted.dtype.kind in "iub":
            np.testing.assert_array_equal(actual, wanted, err_msg=name)
        else:  # Some are given to four digits.
            np.testing.assert_allclose(actual.astype(float), wanted.astype(float), rtol=1e-3, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("folder", list(filter(why_refused, node_tests())), ids=lambda folder: folder.name)
def test_refused_node(run, folder):
    inputs = tensors(folder, "input", node_tests()[folder].graph.input)
    assert why_refused(folder) in run(folder / "model.onnx", inputs, [], status=2)


def test_node_tests_cover_every_supported_operator(optally, tmp_path):
    model = ModelBuilder()
    everything = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    for name in everything:
        model.node(name)
    message = optally("run", model.save(tmp_path / "m.onnx"), "--device", "cpu", status=2).stderr
    refused = set(re.findall(r"(\w+), in node", message))
    assert {name for name in everything - refused if "Sequence" not in name} == OPERATORS
    covered = {node.op_type for folder in ACCEPTED for node in node_tests()[folder].graph.node}
    assert covered == OPERATORS, f"{DATA} lacks node tests; set OPTALLY_ONNX_DATA to those of onnx 1.21"


def test_the_manual_lists_the_operators_and_counts_their_tests(root):
    page = root / "docs" / "operators.md"
    if not page.exists():
        pytest.skip("the manual is not here")
    text = page.read_text()
    listed = {name for row in text.splitlines() if row.startswith("| ") for name in row.split("|")[1].split(",")}
    assert {name.strip() for name in listed} >= OPERATORS
    assert f"{len(OPERATORS)} operators" in text
    assert f"{len(ACCEPTED):,} of the {len(node_tests()):,}" in text
