"""Bad input to optally run gets a message that names the place and the cause, and leaves no file."""

import json
import os
import resource
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest


@pytest.fixture
def refusal(optally, tmp_path):
    def refusal(graph, *options, status=2, **process):
        kept = tmp_path / "kept"
        kept.mkdir(exist_ok=True)
        arguments = ["--device", "cpu", "-o", kept / "capture", "--save-outputs", kept / "outputs", *options]
        result = optally("run", graph, *arguments, status=status, **process)
        assert not result.stdout
        assert not list(kept.iterdir())
        return result.stderr

    return refusal


def node(op, *inputs, name="n", **attributes):
    return {"name": name, "op": op, "inputs": inputs, **attributes}


def graph(*nodes, x=(1, 3, 8, 8), **keys):
    return json.dumps({"inputs": {"x": x}, "nodes": nodes, "outputs": ["n"], **keys}, indent=1)


RELU = node("Relu", "x")
FILTERS = [4, 3, 3, 3]
BAD_GRAPHS = {
    "empty": ("", "line 1"),
    "cut short": (graph(RELU)[:40], "line 6"),
    "not an object": ("[1]", "expected an object"),
    "open comment": ("{\n/* ", "line 2: the comment is never closed"),
    "repeated key": ('{"nodes": [],\n "nodes": []}', 'line 2: the key "nodes" is given twice'),
    "far axis": (graph(node("LayerNormalization", "x", [8], axis=-9, outputs=["n", "m"])), "has no axis -9"),
    "many parts": (graph(node("Split", "x", num_outputs=4 * 10**15)), "but it has 1 outputs"),
    "deep nesting": ("[" * 1_000_000, "limit of 32"),
    "misspelt key": (graph(RELU, weigths={}), "unknown key 'weigths'"),
    "key in two cases": (graph(RELU, Outputs=["x"]), "the key 'outputs' is given twice"),
    "misspelt attribute": (graph(node("Conv", "x", FILTERS, stride=[2, 2])), "'n' (Conv): unknown key 'stride'"),
    "misspelt weight": (graph(node("Add", "x", {"shape": [1], "value": 1})), "inputs[1]: unknown key 'value'"),
    "missing key": (graph({"name": "n"}), "nodes[0]: the key 'op' is missing"),
    "fraction": (graph(RELU, x=[2.5]), "inputs.x[0]: expected a whole number, found 2.5"),
    "missing attribute": (graph(node("MaxPool", "x")), "'n' (MaxPool)", "kernel_shape"),
    "unsupported": (graph(node("Foo", "x"), node("rleu", "x", name="m")), "Foo, in node 'n'", "rleu, in node 'm'"),
    "undefined input": (graph(node("Relu", "y")), "'n' (Relu): nothing produces its input 'y'"),
    "undefined output": (graph(RELU, outputs=["y"]), "output 'y'"),
    "defined twice": (graph(RELU, RELU), "its output 'n' is already defined"),
    "cycle": (graph(node("Add", "x", "m"), node("Relu", "n", name="m")), "cycle: 'n' -> 'm' -> 'n'"),
    "broadcast": (graph(node("Add", "x", [5])), "'n' (Add) on float32[1, 3, 8, 8], float32[5]", "Incompatible"),
    "mixed types": (graph(node("Add", "x", {"values": 1, "dtype": "int32"})), "'n' (Add)", "type"),
    "channels": (graph(node("Conv", "x", [4, 5, 3, 3])), "'n' (Conv)", "has 3 channels, but the weights take 5"),
    "bias": (graph(node("Conv", "x", FILTERS, [3])), "the bias must have the shape [4]"),
    "large window": (graph(node("Conv", "x", [4, 3, 9, 9])), "a window of 9 does not fit"),
    "zero stride": (graph(node("Conv", "x", FILTERS, strides=[0, 1])), "'n' (Conv)", "stride"),
    "padding mode": (graph(node("Conv", "x", FILTERS, auto_pad="same")), "auto_pad is 'same'"),
    "inner size": (graph(node("Gemm", "x", [4, 5]), x=[2, 3]), "'n' (Gemm) on float32[2, 3], float32[4, 5]"),
    "reshape": (graph(node("Reshape", "x", {"values": [5, 5]})), "192 elements do not fill the shape [5, 5]"),
    "index": (graph(node("Gather", "x", {"values": [1]})), "index 1 is outside an axis of size 1"),
    "huge tensor": (graph(RELU, x=[2**40, 2**40]), "input 'x'", "limit of 1024 GiB"),
    "many axes": (graph(RELU, x=[1] * 9), "the limit is 8"),
    "past float16": (graph(node("Add", "x", {"values": 7e4, "dtype": "float16"})), "70000 does not fit in float16"),
    "computed shape": (
        graph(node("Cast", "x", name="s", to="int64"), node("Reshape", "x", "s"), x=[1]),
        "its shape must be constant",
    ),
    "resize mode": (graph(node("Resize", "x", "", {"values": [1, 1, 2, 2]}, mode="area")), "mode is 'area'"),
    "equation": (graph(node("Einsum", "x", equation="ab->a")), "'ab' does not label the 4 axes"),
    "terminal codes": (graph(node("Relu", "\x1b[2J")), "'\\x1b[2J'"),
}


@pytest.mark.parametrize("name", BAD_GRAPHS)
def test_bad_json_graph(refusal, tmp_path, name):
    text, *phrases = BAD_GRAPHS[name]
    (tmp_path / "bad.json").write_text(text)
    message = refusal(tmp_path / "bad.json")
    assert all(phrase in message for phrase in ["bad.json", *phrases]), message


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))  # Ten times what the slowest refusal takes.


def filled(*shape):
    return node("ConstantOfShape", {"values": shape}, name="c")


FOLDING = "working out the constants at load is past the limit"
LARGE_GRAPHS = {
    "constant": (graph(filled(2**18, 2**19), node("Relu", "c")), FOLDING),
    "range": (graph(node("Range", {"values": 0}, {"values": 1e11}, {"values": 1})), FOLDING),
    "outer product": (graph(node("Mul", [100_000, 1], [100_000])), FOLDING),
    "matrix product": (graph(filled(5000, 5000), node("MatMul", "c", "c")), FOLDING),
    "window": (graph(filled(1, 1, 2000, 2000), node("MaxPool", "c", kernel_shape=[1000, 1000])), FOLDING),
    "tiles": (graph(node("Tile", "x", {"values": [2**12] * 4})), "limit of 1024 GiB"),
    "long file": (" " * (17 << 20), "limited to 16 MiB"),
    "many nodes": (json.dumps({"inputs": {}, "nodes": [{}] * 100_001}), "limit of 100000 nodes"),
}


@pytest.mark.parametrize("name", LARGE_GRAPHS)
def test_limits_hold_under_a_cap_on_memory_and_time(refusal, tmp_path, name):
    text, phrase = LARGE_GRAPHS[name]
    (tmp_path / "large.json").write_text(text)
    assert phrase in refusal(tmp_path / "large.json", "--threads", 1, preexec_fn=cap)


def test_a_graph_as_people_type_it_gives_the_clean_result(optally, tmp_path):
    clean = graph(node("Conv", "x", FILTERS, name="größe", strides=[2, 2]), node("Cast", "größe", to=10))
    typed = """\ufeff// A comment\r\n{"Inputs": {"x": [1.0, "3", 8, 8,],}, /* another */ "OUTPUTS": ["n"], "nodes": [\r
        {"Name": "größe", "op": "CONV", "inputs": ["x", [4, 3, 3, 3]], "Strides": ["2", 2.0]},\r
        {"name": "n", "op": "cast", "inputs": ["größe"], "to": "Float16"},]}"""
    for name, text in {"clean": clean, "my graph é": typed}.items():
        (tmp_path / f"{name}.JSON").write_bytes(text.encode())
        options = ["--device", "cpu", "--iterations", 1, "--save-outputs", tmp_path / name]
        optally("run", tmp_path / f"{name}.JSON", *options, env={"LC_ALL": "de_DE.UTF-8"})
    np.testing.assert_array_equal(
        np.load(tmp_path / "my graph é/n.npy"), np.load(tmp_path / "clean/n.npy"), strict=True
    )


@pytest.mark.parametrize("size", [50_000, 400_000])
def test_too_little_memory_names_the_node(refusal, tmp_path, size):
    (tmp_path / "large.json").write_text(graph(node("Mul", "x", [size, 1]), x=[size]))
    message = refusal(tmp_path / "large.json", "--threads", 1, status=3, preexec_fn=cap)
    assert "node 'n' (Mul): out of memory" in message
    if 4 * size**2 > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        assert "are available" in message  # Found by asking, which works even where malloc would agree.


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--dim", "bach=2"], "no input has a dimension called 'bach'"),
        (["--dim", "batch=two"], "whole number of 0 or more"),
        (["--dim", "batch=-1"], "whole number of 0 or more"),
        (["--dim", "batch"], "NAME=SIZE"),
        (["--input", "pixel=float32.npy"], "no input or weight is called 'pixel'"),
        (["--input", "pixels=float64.npy"], "must be float32[2, 784], but its file holds float64[2, 784]"),
        (["--input", "pixels=short.npy"], "short.npy: the file is cut short"),
        (["--input", "pixels=absent.npy"], "absent.npy: cannot open it"),
        (["--input", "pixels=garbled.npy"], "garbled.npy: its header has a malformed shape"),
        (["--iterations", "0"], "--iterations"),
    ],
)
def test_bad_option(refusal, root, tmp_path, options, phrase):
    for dtype in ["float32", "float64"]:
        np.save(tmp_path / dtype, np.zeros((2, 784), dtype))
    (tmp_path / "short.npy").write_bytes((tmp_path / "float32.npy").read_bytes()[:-1])
    (tmp_path / "garbled.npy").write_bytes((tmp_path / "float32.npy").read_bytes().replace(b"784", b"7x4"))
    assert phrase in refusal(root / "samples" / "mlp.json", *options, cwd=tmp_path)


def onnx_model(path, body, functions="", opset=17):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} main (float[2] x) => (float[2] y) {body} {functions}")
    onnx.save(model, path)
    return model


def function(name, body):
    return f'<domain: "local", opset_import: ["": 17, "local": 1]> {name} (x) => (y) {{ {body} }}'


@pytest.mark.parametrize(
    ("body", "opset", "phrase"),
    [
        ("{ y = Relu <slope = 1> (x) }", 17, "node 'y' (Relu): Unrecognized attribute: slope"),
        ("{ a = local.Missing(x) y = Det(a) }", 17, "Det, in node 'y'\n  local.Missing, in node 'a'"),
        ("{ y = Add(x, x, x) }", 9, "node 'y' (Add)"),
        ("{ y = Relu(x) }", 99, "opset 99"),
    ],
)
def test_bad_onnx_model(refusal, tmp_path, body, opset, phrase):
    onnx_model(tmp_path / "bad.onnx", body, opset=opset)
    assert phrase in refusal(tmp_path / "bad.onnx")


def test_a_damaged_or_missing_model(refusal, tmp_path):
    whole = onnx_model(tmp_path / "cut.onnx", "{ y = Relu(x) }").SerializeToString()
    (tmp_path / "cut.onnx").write_bytes(whole[:20])
    assert "cut.onnx: it is not an ONNX model" in refusal(tmp_path / "cut.onnx")
    assert "absent.onnx: cannot open it" in refusal(tmp_path / "absent.onnx")


def test_functions_are_inlined_up_to_a_limit(optally, refusal, tmp_path):
    levels = [function(f"f{i + 1}", f"t = local.f{i}(x) y = local.f{i}(t)") for i in range(40)]
    functions = " ".join([function("f0", "y = Relu(x)"), *levels])
    onnx_model(tmp_path / "small.onnx", "{ y = local.f2(x) }", functions)
    assert [row["type"] for row in optally.json("run", tmp_path / "small.onnx")["tables"]["ops"]] == ["Relu"] * 4
    onnx_model(tmp_path / "huge.onnx", "{ y = local.f40(x) }", functions)
    assert "limit of 100000 nodes" in refusal(tmp_path / "huge.onnx")


@pytest.mark.parametrize("location", ["absent.bin", "short.bin", "../outside.bin", "link.bin", "up/outside.bin", None])
def test_weights_come_only_from_whole_files_in_the_models_folder(refusal, tmp_path, location):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "outside.bin").write_bytes(bytes(8))
    (folder / "short.bin").write_bytes(bytes(7))
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    (folder / "up").symlink_to(tmp_path)
    location = location or str(tmp_path / "outside.bin")

    model = onnx_model(folder / "model.onnx", "{ y = Add(x, w) }")
    weight = model.graph.initializer.add(name="w", dims=[2], data_type=onnx.TensorProto.FLOAT)
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=location)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    message = refusal(folder / "model.onnx")
    assert f"weight 'w': weight file '{location}'" in message
    assert location != "link.bin" or "cp -rL" in message


def test_a_locale_with_decimal_commas_changes_nothing(optally, tmp_path):
    if subprocess.run(["sh", "-c", 'localedef -i de_DE -f UTF-8 "$0"', tmp_path / "de_DE.UTF-8"]).returncode != 0:
        pytest.skip("the locale cannot be built")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    (tmp_path / "g.json").write_text(graph(node("Add", "x", {"values": "1234.5"})))
    np.save(tmp_path / "x.npy", np.zeros([1, 3, 8, 8], np.float32))
    options = ["--input", f"x={tmp_path}/x.npy", "--save-outputs", tmp_path, "-o", tmp_path / "capture"]
    optally("run", tmp_path / "g.json", "--device", "cpu", *options, env=german)
    assert (np.load(tmp_path / "n.npy") == 1234.5).all()
    for form in ("text", "csv", "json"):
        command = ["report", tmp_path / "capture", "--format", form]
        assert optally(*command, env=german).stdout == optally(*command).stdout
