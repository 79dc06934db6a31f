"""The operations whose instructions are counted. Types are as runtime/passes/precision.cpp gives them."""

from collections.abc import Iterator
from dataclasses import replace

from bench.kernels.operation import Attributes, Operation, Step, Tensor

Cases = Iterator[tuple[str, Operation]]

PRECISIONS = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
EPSILON = {"epsilon": 1e-5}
GELU = {"approximate": "none"}


def floats(*shape: int) -> Tensor:
    return Tensor("float32", shape)


def activations(x: Tensor) -> Cases:
    for name in ("Relu", "Sigmoid", "Tanh", "HardSwish"):
        yield name, Operation(name, [x], [x])
    yield "Gelu", Operation("Gelu", [x], [x], GELU)
    yield "Gelu tanh", Operation("Gelu", [x], [x], {"approximate": "tanh"})
    yield "Swish", Operation("Swish", [x], [x], {"alpha": 1.0})
    yield "Clip", Operation("Clip", [x], [x], {"min": 0.0, "max": 6.0})
    for name in ("Add", "Mul", "ReluGrad", "GeluGrad"):
        yield name, Operation(name, [x, x], [x])
    yield "Add+Relu", Operation("Add", [x, x], [x], epilogue=(Step("Relu"),))
    if x.dtype != "float32":
        yield "Cast from fp32", Operation("Cast", [replace(x, dtype="float32")], [x])
        yield "Cast to fp32", Operation("Cast", [x], [replace(x, dtype="float32")])


def biases(x: Tensor) -> Cases:
    """One for each channel of an image, or each column of rows."""
    bias = Tensor(x.dtype, (x.shape[1], *[1] * (len(x.shape) - 2)))
    yield "Add bias", Operation("Add", [x, bias], [x])
    yield "Add bias+Gelu", Operation("Add", [x, bias], [x], epilogue=(Step("Gelu", attributes=GELU),))


def batch_norms(x: Tensor) -> Cases:
    c = floats(x.shape[1])
    factors = floats(3, x.shape[1])
    for epilogue in ((), (Step("Relu"),), (Step("Add", x), Step("Relu"))):
        name = "+".join(["BatchNormalization", *(step.type for step in epilogue)])
        yield name, Operation("BatchNormalization", [x, c, c, c, c], [x], EPSILON, epilogue)
    yield named(Operation("BatchNormStatistics", [x, c, c], [c] * 4, {"momentum": 0.9}, updates={2: 1, 3: 2}))
    yield named(Operation("BatchNormGradScale", [x, x, c, c, c], [c, c, factors], EPSILON))
    yield named(Operation("BatchNormGradData", [x, x, factors], [x]))


def layer_norms(x: Tensor) -> Cases:
    column, row = floats(x.shape[1]), floats(x.shape[0], 1)
    attributes = {"axis": -1, **EPSILON}
    yield named(Operation("LayerNormalization", [x, column, column], [x], attributes))
    yield named(Operation("RMSNormalization", [x, column], [x], attributes))
    yield named(Operation("LayerNormGradData", [x, x, column], [x, row, row], {**attributes, "centred": 1}))
    yield named(Operation("LayerNormGradScale", [x, x, row, row], [column, column]))


def softmaxes(x: Tensor) -> Cases:
    yield named(Operation("Softmax", [x], [x], {"axis": -1}))
    yield named(Operation("LogSoftmax", [x], [x], {"axis": -1}))
    yield named(Operation("SoftmaxGrad", [x, x], [x], {"axis": -1}))


def pools(x: Tensor, size: int, stride: int, pad: int) -> Cases:
    y = replace(x, shape=(*x.shape[:2], *((side + 2 * pad - size) // stride + 1 for side in x.shape[2:])))
    taps = replace(y, dtype="uint16")
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    maximum: Attributes = {**window, "auto_pad": "NOTSET", "ceil_mode": 0, "storage_order": 0}
    average: Attributes = {**window, "auto_pad": "NOTSET", "ceil_mode": 0, "count_include_pad": 0}
    for operation in (
        Operation("MaxPool", [x], [y], maximum),
        Operation("MaxPoolTraining", [x], [y, taps], maximum),
        Operation("MaxPoolGrad", [y, taps], [x], maximum),
        Operation("AveragePool", [x], [y], average),
        Operation("AveragePoolGrad", [y], [x], average),
    ):
        yield f"{operation.type} {size}x{size}/{stride}", operation


def optimizers(gradient: Tensor) -> Cases:
    w = floats(*gradient.shape)
    attributes = {"learning_rate": 0.01, "momentum": 0.9, "weight_decay": 0.01, "loss_scale": 256.0}
    yield named(Operation("SGD", [gradient, w, w], [w, w], attributes, updates={0: 1, 1: 2}))
    yield named(Operation("AdamW", [gradient, w, w, w, floats(2)], [w] * 3, attributes, updates={0: 1, 1: 2, 2: 3}))


def named(operation: Operation) -> tuple[str, Operation]:
    return operation.type, operation


def common_shapes(dtype: str) -> Cases:
    for channels_last in (False, True):
        image = Tensor(dtype, (128, 64, 56, 56), channels_last)
        yield from activations(image)
        yield from biases(image)
        yield from batch_norms(image)
        yield from pools(image, size=3, stride=2, pad=1)
        yield from pools(image, size=2, stride=2, pad=0)
        yield named(Operation("GlobalAveragePool", [image], [replace(image, shape=(128, 64, 1, 1))]))
    rows = Tensor(dtype, (16384, 768))
    for family in (activations, biases, layer_norms, softmaxes, optimizers):
        yield from family(rows)


def other_shapes(dtype: str) -> Cases:
    for channels_last in (False, True):
        yield from batch_norms(Tensor(dtype, (128, 1024, 14, 14), channels_last))  # ResNet-50
        yield from batch_norms(Tensor(dtype, (128, 2048, 7, 7), channels_last))
        yield from pools(Tensor(dtype, (128, 256, 28, 28), channels_last), size=3, stride=1, pad=1)  # Inception
        x = Tensor(dtype, (128, 672, 14, 14), channels_last)  # EfficientNet-B0
        yield "Mul squeeze-excite", Operation("Mul", [x, replace(x, shape=(128, 672, 1, 1))], [x])
    scores = Tensor(dtype, (128, 12, 128, 128))  # BERT-base
    yield "Add mask", Operation("Add", [scores, Tensor(dtype, (128, 1, 1, 128))], [scores])
    yield from softmaxes(scores)
    yield from softmaxes(Tensor(dtype, (64, 12, 197, 197)))  # ViT-B/16
    yield from layer_norms(Tensor(dtype, (4096, 4096)))  # Llama 7B


def all_cases() -> dict[str, Operation]:
    """By names such as "common: Relu 128x64x56x56 channels-last fp16"."""
    cases = {}
    for group, shapes in (("common", common_shapes), ("other shapes", other_shapes)):
        for precision, dtype in PRECISIONS.items():
            for name, operation in shapes(dtype):
                x = max(operation.inputs + operation.outputs, key=lambda tensor: tensor.bytes)
                layout = "channels-last" if x.channels_last else "row-major"
                cases[f"{group}: {name} {'x'.join(map(str, x.shape))} {layout} {precision}"] = operation
    return cases
