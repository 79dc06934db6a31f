"""Losses, optimisers, which weights are trained, and what a run reports."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.train.cases import Model

LOGITS = np.random.default_rng(1).normal(size=(4, 5, 3)).astype(np.float32)
CLASSES = np.random.default_rng(2).integers(3, size=(4, 5))


def log_softmax(x, axis):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


@pytest.fixture
def scores(tmp_path):
    """A model whose one weight is its logits, with these operators after it."""

    def scores(*ops, values=LOGITS, **attributes):
        model = Model()
        y = model.node("Mul", model.given(values), model.constant(1.0))
        for op in ops:
            y = model.node(op, y, **attributes)
        return model.save(tmp_path / "scores.onnx", y)

    return scores


def assert_cross_entropy(saved, probabilities, axis=-1):
    count = probabilities.sum()
    logarithms = log_softmax(LOGITS, axis)
    assert saved["loss"] == pytest.approx(-(probabilities * logarithms).sum() / count, rel=1e-5)
    wanted = (np.exp(logarithms) * probabilities.sum(axis, keepdims=True) - probabilities) / count
    assert saved["w0.grad"] == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("ending", [[], ["Softmax"], ["LogSoftmax"], ["Softmax", "Identity"]], ids=str)
def test_a_final_softmax_is_applied_once(train, scores, ending):
    assert_cross_entropy(train(scores(*ending), given={"target": CLASSES}), np.eye(3)[CLASSES])


@pytest.mark.parametrize("target", [CLASSES.astype(np.uint8), CLASSES.astype(float), CLASSES[..., None]])
def test_classes_as_users_save_them(train, scores, target):
    assert_cross_entropy(train(scores(), given={"target": target}), np.eye(3)[CLASSES])


def test_the_shape_of_the_target_picks_the_class_axis(train, scores):
    target = np.random.default_rng(3).integers(5, size=(4, 3))
    assert_cross_entropy(train(scores(), given={"target": target}), np.eye(5)[target].transpose(0, 2, 1), axis=1)


def test_ignored_positions(train, scores):
    counted = np.arange(5) % 2 == 0
    saved = train(scores(), given={"target": np.where(counted, CLASSES, -100)})
    assert_cross_entropy(saved, np.eye(3)[CLASSES] * counted[:, None])


def test_probabilities_as_the_target(train, scores):
    smooth = np.eye(3)[CLASSES] * 0.7 + 0.1
    assert_cross_entropy(train(scores(), "--loss", "cross-entropy", given={"target": smooth}), smooth)


def test_a_target_like_the_output_means_a_squared_error(train, scores):
    assert train(scores(), given={"target": LOGITS + 2})["loss"] == pytest.approx(4)


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ([], CLASSES + 1, "the target holds 3, but the classes are 0 to 2"),
        ([], CLASSES / 2, "the target holds 0.5"),
        ([], CLASSES * 0 - 100, "holds only -100"),
        ([], CLASSES[:2], "classes in the shape [4, 5]"),
        (["--loss", "mse"], CLASSES, "must have the output's shape [4, 5, 3]"),
        (["--loss", "cross-entropy"], LOGITS, "probabilities that sum to 1"),
        (["--loss", "hinge"], CLASSES, "--loss"),
        (["--lr", "nan"], CLASSES, "'nan' is not a number"),
        (["--momentum", "1"], CLASSES, "from 0 to below 1"),
        (["--freeze", "x*"], CLASSES, "'x*' matches no weight"),
        (["--freeze", "w*"], CLASSES, "there is nothing to train"),
    ],
)
def test_bad_input(train, scores, options, target, message):
    assert message in train(scores(), *options, given={"target": target}, status=2)


def test_training_options_need_train(optally, scores):
    assert "--train" in optally("run", scores(), "--optimizer", "adamw", status=2).stderr


def test_a_loss_that_overflows_is_reported(optally, device, scores):
    """Each step multiplies the weights by about 10^9 / 30, so their squares overflow in the fourth."""
    options = ["--train", "--device", device, "--loss", "mse", "--lr", "1e9"]
    message = optally("run", scores(), *options).stderr
    assert "the loss has become NaN or infinite in step 4, starting at node 'loss' (SquaredError)" in message


def test_a_gradient_that_is_not_finite_is_reported_though_the_loss_was_finite(optally, device, scores):
    path = scores("Sqrt", values=np.float32([[0, 2]]))
    message = optally("run", path, "--train", "--device", device, "--warmup", 0, "--iterations", 1).stderr
    assert "the weight 'w0' has become NaN or infinite in step 1, starting at node 'Sqrt1" in message


@pytest.mark.parametrize("options", [[], ["--optimize"]], ids=["plain", "optimized"])
def test_weights_of_nan_give_a_loss_of_nan(train, root, options):
    given = {"conv1.W": np.full([32, 1, 5, 5], np.nan, np.float32)}
    saved = train(root / "samples/mnist_cnn.json", "--dim", "batch=2", *options, given=given, steps=2)
    assert np.isnan(saved["losses"]).all()


def test_no_loss_is_finite_once_a_relu_gets_nan(train, scores):
    """The root's slope at 0 is infinite, and Relu's is 0, so the first update makes a weight NaN."""
    saved = train(scores("Sqrt", "Relu", values=np.float32([[0, 2]])), "--loss", "mse", steps=3)
    assert np.isfinite(saved["losses"]).tolist() == [True, False, False]


@pytest.mark.parametrize(("optimizer", "momentum"), [("sgd", 0), ("sgd", 0.5), ("adamw", 0.8)])
def test_updates_follow_their_formulas(train, scores, optimizer, momentum):
    options = f"--optimizer {optimizer} --momentum {momentum} --lr 0.1 --weight-decay 0.2 --loss-scale 8 --optimize"
    saved = train(scores(), *options.split(), given={"target": 0 * LOGITS}, steps=4)
    assert saved["w0.grad"] == pytest.approx(2 * LOGITS / LOGITS.size)
    weight, average, squares = LOGITS.astype(float), 0, 0
    for step in range(1, 5):
        gradient = 2 * weight / weight.size
        if optimizer == "sgd":
            average = momentum * average + gradient + 0.2 * weight
            weight = weight - 0.1 * average
        else:
            average = momentum * average + (1 - momentum) * gradient
            squares = 0.999 * squares + 0.001 * gradient**2
            direction = average / (1 - momentum**step) / (np.sqrt(squares / (1 - 0.999**step)) + 1e-8)
            weight = weight * (1 - 0.1 * 0.2) - 0.1 * direction
    assert saved["w0"] == pytest.approx(weight, abs=1e-5)


def test_only_weights_are_trained(train, tmp_path):
    model = Model()
    y = model.node(
        "Div", model.node("Sub", model.weight(2, 3), model.constant([0.4, 0.5, 0.6])), model.constant([2.0, 3, 4])
    )
    y = model.node("Mul", model.node("Mul", y, model.constant([0.125])), model.constant(np.tril(np.ones((2, 3)))))
    y = model.node("Softmax", model.node("Add", y, model.constant([0, 0, -3e38])))
    zeros = model.given(np.zeros(1))
    y = model.node("Add", model.node("MatMul", y, model.weight(3, 1)), zeros)
    copy = model.node("Identity", zeros)
    y = model.node("Gemm", y, model.weight(1, 1), copy)
    trained = {name.removesuffix(".grad") for name in train(model.save(tmp_path / "model.onnx", y)) if ".grad" in name}
    assert trained == {*model.weights, copy}


def test_a_model_stored_in_fp16_keeps_float32_weights(train, scores):
    path = scores(values=np.ones((2, 3)))
    model = onnx.load(path)
    for weight in model.graph.initializer:
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), weight.name))
    onnx.save(model, path)
    saved = train(path, "--lr", 1e-5, given={"target": np.zeros((2, 3))})
    assert saved["w0"] == pytest.approx(1 - 1e-5 / 3, abs=2e-7)


@pytest.mark.parametrize("sample", ["mlp", "mnist_cnn", "fcn", "resnet18"])
def test_the_loss_falls_on_a_generated_batch(train, root, sample):
    sizes = {"mlp": [], "fcn": ["--dim", "height=8", "--dim", "width=8"]}.get(sample, ["--dim", "batch=2"])
    losses = train(root / f"samples/{sample}.json", *sizes, "--lr", 0.003, steps=4)["losses"]
    assert np.all(np.diff(losses) < 0)


def test_rows(optally, root, device):
    graph = root / "samples/mnist_cnn.json"
    report = optally.json("run", graph, "--train", "--device", device, "--dim", "batch=2", "--iterations", 2)
    rows = {row["name"]: row for row in report["tables"]["ops"]}
    for name in [
        "ConvGradData: conv2",
        "ConvGradFilter: conv2",
        "ConvGradBias: conv2",
        "GemmGradData: fc1",
        "SGD: conv2.W",
    ]:
        assert rows[name]["calls"] == 2
    assert (
        rows["ConvGradData: conv2"]["flops"] == rows["ConvGradFilter: conv2"]["flops"] == 2 * 2 * 14 * 14 * 64 * 32 * 9
    )
    assert "ConvGradData: conv1" not in rows
    assert "Softmax: probabilities" not in rows


def test_a_softmax_behind_a_transpose_is_applied_once(train, tmp_path):
    model = Model()
    y = model.node("Transpose", model.node("Mul", model.given(LOGITS), model.constant(1.0)), perm=[2, 0, 1])
    y = model.node("Transpose", model.node("Softmax", y, axis=0), perm=[1, 2, 0])
    assert_cross_entropy(train(model.save(tmp_path / "m.onnx", y), given={"target": CLASSES}), np.eye(3)[CLASSES])


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_nothing_passes_a_bound_that_16_bits_round(train, tmp_path, dtype):
    model = Model()
    y = model.node("Clip", model.given(np.float32([[-2, 0.05, 2]])), model.constant(-0.7), model.constant(0.1))
    saved = train(model.save(tmp_path / "m.onnx", y), "--dtype", dtype, given={"target": np.ones((1, 3))})
    assert saved["w0.grad"] == pytest.approx(np.array([[0, 2 * (0.05 - 1) / 3, 0]]), rel=1e-2)


def test_a_gradient_that_overflows_fp16_is_not_saved(train, scores):
    path, given = scores(values=np.full((2, 3), 9000)), {"target": np.zeros((2, 3))}
    assert "lower --loss-scale" in train(path, "--dtype", "fp16", "--loss-scale", 256, given=given, status=2)
    assert train(path, "--dtype", "fp16", "--loss-scale", 1, given=given)["w0.grad"] == pytest.approx(3000, rel=1e-3)


@pytest.mark.parametrize("factor", [1e-4, 1e-2, 3])
def test_the_loss_scale_is_found_by_trial(train, optally, device, tmp_path, factor):
    """At a scale of 256, the first gradient vanishes in fp16 and the last overflows."""
    model = Model()
    y = model.given(np.full((2, 3), 1000))
    for _ in range(2):
        y = model.node("Mul", y, model.constant(np.full(3, float(factor))))
    path = model.save(tmp_path / "m.onnx", y)
    target = np.full((2, 3), -1e-3 if factor == 1e-4 else 0)
    saved = train(path, "--dtype", "fp16", "--lr", 0, "--loss", "mse", given={"target": target})
    assert saved["w0.grad"] == pytest.approx((1000 * factor**2 - target) * factor**2 / 3, rel=1e-2, abs=0)
    assert "Loss scale" in optally("run", path, "--train", "--device", device, "--dtype", "fp16", "--lr", 0).stdout
