"""What the loader works out by itself: valid inputs, branches, and names for the nodes that it adds."""

import numpy as np
import onnx
import onnx.parser
import pytest

from tests.ops.oracle import ModelBuilder, assert_matches, reference


def parsed(path, text, opset=17):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}'), path)
    return path


ENCODER = """
main (int32[4, 50] ids, int64[4, 50] kinds, int64[4, 50] position_ids, float[4, 50] keras_ids, bool[4] padding,
      float[4, 50] keep, float[4, 50] attention_mask, float[4, 50] features)
  => (int32[4, 50] ids, int64[4, 50] kinds, int64[4, 50] position_ids, float[4, 50] keras_ids, bool[4] padding,
      float[4, 50] keep, float[4, 50] attention_mask, float[4, 50] features)
  <int64[1] flat = {-1}, int64[1] words = {300}, int64[1] places = {12}, int64 two = {2}, float[2] pair = {0, 1},
   float one = {1}, float low = {-10000}> {
  vocabulary = ConstantOfShape(words)
  wide = Cast <to = 7> (ids)
  row = Reshape(wide, flat)
  a = Gather(vocabulary, row)
  b = Gather(pair, kinds)
  table = ConstantOfShape(places)
  shifted = Add(position_ids, two)
  c = Gather(table, shifted)
  whole = Cast <to = 6> (keras_ids)
  d = Gather(table, whole)
  dropped = Sub(one, keep)
  penalty = Mul(dropped, low)
}"""


def test_generated_inputs_are_valid_for_their_use(run, tmp_path):
    names = ["ids", "kinds", "position_ids", "keras_ids", "padding", "keep", "attention_mask", "features"]
    ids, kinds, positions, keras_ids, *masks, features = run(parsed(tmp_path / "m.onnx", ENCODER), {}, names)
    assert 0 <= ids.min() < 30 < 270 < ids.max() < 300
    assert set(kinds.flat) == {0, 1}
    assert positions.tolist() == [[i % 10 for i in range(50)]] * 4
    assert set(keras_ids.flat) == set(range(12))
    assert all((mask == 1).all() for mask in masks)
    assert features.min() < -0.9 < 0.9 < features.max()


def test_given_ids_are_checked_through_casts_and_views(run, tmp_path):
    message = run(parsed(tmp_path / "m.onnx", ENCODER), {"ids": np.full([4, 50], 300, np.int32)}, [], status=2)
    assert "node 'a' (Gather)" in message
    assert "index 300 is outside an axis of size 300" in message


@pytest.mark.parametrize("size", [1, 3])
def test_an_if_on_a_shape_takes_its_branch(run, tmp_path, size):
    """PyTorch writes this for squeeze() on an axis whose size is open."""
    text = """main (float[2, n] x) => (float[] y) <int64 one = {1}, int64[1] axes = {1}> {
      shape = Shape(x)
      size = Gather(shape, one)
      single = Equal(size, one)
      inner = Tanh(x)
      chosen = If(single) <then_branch = t () => (float[] a) { a = Squeeze(inner, axes) },
                           else_branch = e () => (float[] b) { b = Neg(inner) }>
      y = Exp(chosen)
    }"""
    path = parsed(tmp_path / "m.onnx", text)
    assert_matches(run, path, *reference(path, {"x": np.full([2, size], 0.5, np.float32)}))


def test_nodes_that_serve_another_are_named_after_it(optally, tmp_path):
    model = ModelBuilder()
    x = model.input(2, 3, 4)
    model.node("Softmax", x, axis=2)
    model.node("Softmax", x, axis=1)
    rows = optally.json("run", model.save(tmp_path / "m.onnx", 11), "--device", "cpu")["tables"]["ops"]
    names = {row["name"].split(": ")[-1] for row in rows}
    assert names == {"Softmax0", "Softmax1/Flatten", "Softmax1/Softmax", "Softmax1/Reshape"}


@pytest.mark.parametrize("opset", [10, 13])
def test_resizing_by_scales_that_floats_round(run, tmp_path, opset):
    model = ModelBuilder()
    for scales in [[0.7, 0.75], [1.3, 0.9]]:
        model.node(
            "Resize", model.input(1, 1, 10, 100), *[""] * (opset > 10), model.constant(np.float32([1, 1, *scales]))
        )
    model.node("Squeeze", model.input(1, 3, 1), *[model.constant(np.int64([]))] * (opset > 10))
    path = model.save(tmp_path / "model.onnx", opset)
    assert_matches(run, path, *reference(path))


def test_a_branchs_weight_hides_an_outer_one_only_inside_it(run, tmp_path):
    model = ModelBuilder()
    x, outer = model.given(np.float32([1])), model.constant(np.float32([2]))
    weight = onnx.numpy_helper.from_array(np.float32([100]), outer)
    branch = onnx.helper.make_graph(
        [onnx.helper.make_node("Add", [x, outer], ["sum"])], "branch", [], [onnx.ValueInfoProto(name="sum")], [weight]
    )
    y = model.node("Mul", model.node("If", model.constant(True), then_branch=branch, else_branch=branch), outer)
    assert run(model.save(tmp_path / "model.onnx"), model.inputs, [y])[0] == [202]


def test_decomposed_operators_sum_in_float32(run, tmp_path):
    model = ModelBuilder()
    y = model.node("LpNormalization", model.given(np.full(4, 30000, np.float16)), p=1)
    assert run(model.save(tmp_path / "model.onnx"), model.inputs, [y])[0].tolist() == [0.25] * 4


SEQUENCES = """
main (float[2, 7] x) => (float[] last, float[] stacked, float[] joined, float[] counted)
  <int64 three = {3}, int64 back = {-1}, int64 one = {1}, int64[2] sizes = {5, 2}> {
  uneven = SplitToSequence <axis = -1> (x, three)
  last = SequenceAt(uneven, back)
  rows = SplitToSequence <keepdims = 0> (x)
  same = Identity(rows)
  stacked = ConcatFromSequence <axis = -1, new_axis = 1> (same)
  listed = SplitToSequence <axis = 1> (x, sizes)
  longer = SequenceInsert(listed, last, one)
  shorter = SequenceErase(longer)
  scaled = SequenceMap(shorter, last) <body = b (float[] x, float[] factor) => (float[] y) { y = Mul(x, factor) }>
  joined = ConcatFromSequence <axis = 1> (scaled)
  none = SequenceEmpty()
  single = SequenceInsert(none, x)
  length = SequenceLength(single)
  pair = SequenceConstruct(last, x)
  counted = SequenceAt(pair, length)
}"""


def test_sequences_that_resolve_at_load_are_folded(run, tmp_path):
    x = np.arange(14, dtype=np.float32).reshape(2, 7)
    expected = {
        "last": x[:, 6:],
        "stacked": x.T,
        "joined": np.hstack([x[:, :5], x[:, 6:]]) * x[:, 6:],
        "counted": x,
    }
    assert_matches(run, parsed(tmp_path / "m.onnx", SEQUENCES), {"x": x}, expected, tolerance=0)


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("y = SequenceAt(s, two)", "position 2 is outside a sequence of length 2"),
        ("i = ArgMax <keepdims = 0> (x) y = SequenceAt(s, i)", "its position must be constant"),
        ("y = Identity(s)", "the output 'y' is a sequence"),
        ("y = Relu(s)", "its input 's' is a sequence"),
    ],
)
def test_other_sequences_are_refused(optally, tmp_path, body, phrase):
    text = f"main (float[2] x) => (float[] y) <int64 two = {{2}}> {{ s = SplitToSequence(x) {body} }}"
    assert phrase in optally("run", parsed(tmp_path / "m.onnx", text), "--device", "cpu", status=2).stderr


def test_a_refusal_lists_the_operators_of_subgraphs_and_gives_the_other_engine(optally, tmp_path):
    text = """main (float[2, 2] x, bool c) => (float[] y) {
      y = If(c) <then_branch = t () => (float[] a) { a = Det(x) }, else_branch = e () => (float[] b) { b = Neg(x) }>
      %s
    }"""
    for more in ["", "z = Hardmax(x)"]:
        path = parsed(tmp_path / "m.onnx", text % more)
        message = optally("run", path, "--device", "cpu", status=2).stderr
        assert "Det, in node 'a' of If 'y'" in message
        assert ("Hardmax, in node 'z'" in message) == bool(more)
        assert "Neg" not in message
        assert message.endswith(f"optally run {path} --engine onnxruntime\n")
    np.save(tmp_path / "c.npy", False)
    optally("run", parsed(tmp_path / "m.onnx", text % ""), "--device", "cpu", "--input", f"c={tmp_path}/c.npy")


def test_a_model_in_hugging_faces_cache_runs_where_it_is(run, tmp_path):
    """The cache keeps each file in blobs/ under its hash, and a link to it under its name."""
    model = ModelBuilder()
    constant = model.node("Constant", value=onnx.numpy_helper.from_array(np.float32([5, 7]), "c"))
    y = model.node(
        "Add", model.node("Mul", model.given(np.float32([1, 2])), model.constant(np.float32([3, 4]))), constant
    )
    folder = tmp_path / "snapshots" / "main" / "onnx"
    folder.mkdir(parents=True)
    (tmp_path / "blobs").mkdir()
    external = {"location": "model.onnx_data", "size_threshold": 0, "convert_attribute": True}
    onnx.save(onnx.load(model.save(tmp_path / "m.onnx")), folder / "model.onnx", save_as_external_data=True, **external)
    for number, file in enumerate(list(folder.iterdir())):
        file.rename(tmp_path / "blobs" / str(number))
        file.symlink_to(f"../../../blobs/{number}")
    assert run(folder / "model.onnx", model.inputs, [y])[0].tolist() == [8, 15]
