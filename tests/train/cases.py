"""Small models for each gradient rule. A case takes a Model and returns the name of its output."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Model:
    def __init__(self):
        self.random = np.random.default_rng(0)
        self.step = 4e-3  # Of the finite differences.
        self.nodes, self.constants, self.weights = [], [], {}

    def weight(self, *shape, low=-2.0, high=2.0):
        """Its values are far enough from each other, and from where slopes jump, for finite differences."""
        grid = np.arange(low, high, 0.04) + 0.02 + 0.001 * (len(self.weights) % 3)
        size = int(np.prod(shape))
        return self.given(self.random.choice(grid, size, replace=size > len(grid)).reshape(shape))

    def given(self, values):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(values, np.float32)
        return name

    def computed(self, *shape, **limits):
        """For where a weight of its own would not be trained."""
        return self.node("Mul", self.weight(*shape, **limits), self.constant(1.0))

    def image(self, *shape):
        """A convolution's output, which is in the back end's layout for those."""
        spread = np.linspace(-6, 6, int(np.prod(shape)))
        identity = np.eye(shape[1]).reshape(shape[1], shape[1], *[1] * (len(shape) - 2))
        return self.node("Conv", self.given(self.random.permutation(spread).reshape(shape)), self.given(identity))

    def constant(self, values):
        array = np.asarray(values)
        name = f"c{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
        )
        return name

    def node(self, op, *inputs, outputs=1, **attributes):
        names = [f"{op}{len(self.nodes)}.{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, f"{op}{len(self.nodes)}", **attributes))
        return names[0] if outputs == 1 else names

    def save(self, path, output, weights_as_inputs=False):
        weights = [numpy_helper.from_array(values, name) for name, values in self.weights.items()]
        inputs = [helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims) for weight in weights]
        inputs, weights = (inputs, []) if weights_as_inputs else ([], weights)
        graph = helper.make_graph(
            self.nodes, "test", inputs, [onnx.ValueInfoProto(name=output)], weights + self.constants
        )
        opset = 24 if any(node.op_type in ("RMSNormalization", "Swish") for node in self.nodes) else 22
        onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)]), path)
        return path


def on(op, *shapes, constants=(), low=-2.0, high=2.0, **attributes):
    return lambda m: m.node(
        op, *[m.computed(*shape, low=low, high=high) for shape in shapes], *map(m.constant, constants), **attributes
    )


def layer(op, *shapes, **attributes):
    return lambda m: m.node(op, *[m.weight(*shape) for shape in shapes], **attributes)


def long_layer_normalization(m):
    """The loss changes little with each of so many elements, so short steps would drown in the oracle's rounding."""
    m.step = 0.03
    return layer("LayerNormalization", (1, 1100), (1100,))(m)


def on_image(op, *constants, shape=(2, 3, 5, 6), **attributes):
    """A convolution follows too, so that the gradient arrives in its layout."""

    def case(m):
        y = m.node(op, m.image(*shape), *["" if each is None else m.constant(each) for each in constants], **attributes)
        return m.node("Conv", y, m.weight(2, shape[1], *[1] * (len(shape) - 2)))

    return case


def batch_normalization(x, channels):
    def case(m):
        m.step = 0.03
        statistics = [m.constant(np.ones(channels)) for _ in range(2)]
        weights = m.weight(channels), m.weight(channels)
        return m.node("BatchNormalization", x(m), *weights, *statistics, outputs=3, training_mode=1)[0]

    return case


def split(m):
    first, _, last = m.node("Split", m.weight(2, 9), m.constant([3, 3, 3]), outputs=3, axis=-1)
    return m.node("Mul", first, last)


def shared(m):
    weight = m.weight(3, 3)
    hidden = m.node("Tanh", m.node("MatMul", m.weight(2, 3), weight))
    return m.node("Add", m.node("MatMul", hidden, m.node("Transpose", weight)), m.node("Mul", hidden, hidden))


def normalised_input(m):
    x = m.node("Neg", m.node("Constant", value=numpy_helper.from_array(m.random.random((3, 5), np.float32))))
    return m.node("LayerNormalization", x, m.weight(5), m.weight(5))


ANY_SIGN = "Abs Cos Elu Erf Exp Gelu Identity LeakyRelu Mish Neg Relu Selu Sigmoid Sin Softplus Swish Tanh"
REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare"
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
STRIDED = {"strides": [2, 1], "pads": [1, 2, 0, 1]}
PADS = [0, 0, 2, 1, 0, 0, 1, 3]
MANY = np.random.default_rng(0).choice([0, 0, 0, 1, -1, 2], (3, 200))

# A name starts with the operator that the case is for.
CASES = {
    **{op: on(op, (3, 7)) for op in ANY_SIGN.split()},
    **{op: on(op, (3, 7), low=0.4) for op in ["Log", "Reciprocal", "Sqrt"]},
    "HardSigmoid": on("HardSigmoid", (4, 9), alpha=0.5),
    "HardSwish": on("HardSwish", (4, 9), low=-4.0, high=4.0),
    "Gelu-tanh": on("Gelu", (3, 7), approximate="tanh"),
    "LeakyRelu-negative": on("LeakyRelu", (3, 7), alpha=-0.5),
    "Swish-alpha": on("Swish", (3, 7), alpha=1.7),
    "Clip": on("Clip", (3, 7), constants=[-1.0, 1.0]),
    "Clip-below": on("Clip", (3, 7), constants=[0.0]),
    "Cast": on("Cast", (3, 4), to=onnx.TensorProto.FLOAT),
    "Cast-like": on("CastLike", (3, 4), constants=[1.0]),
    **{op: on(op, (2, 1, 4), (3, 1)) for op in ["Add", "Sub", "Mul"]},
    **{op: on(op, (2, 3), (3,), (2, 1)) for op in ["Sum", "Mean"]},
    **{op: lambda m, op=op: m.node(op, m.given([[0.3, -1], [2, 0.7]]), m.given([1, 0.2])) for op in ["Max", "Min"]},
    "Div": on("Div", (2, 3), (3,), low=0.6),
    "Pow": on("Pow", (2, 3), (3,), low=0.6),
    **{f"Pow-{power}": on("Pow", (2, 3), constants=[power]) for power in [2.0, 3.0, 3]},
    "PRelu": layer("PRelu", (2, 3, 4), (3, 1)),
    "Where": lambda m: m.node("Where", m.constant([[True], [False]]), m.weight(2, 3), m.weight(3)),
    **{op: on(op, (2, 3, 4), constants=[[0, -1]], keepdims=0) for op in REDUCTIONS.split()},
    "ReduceMean-kept": on("ReduceMean", (2, 3, 4), constants=[[1]]),
    "ReduceSum-all": on("ReduceSum", (2, 3), keepdims=0),
    **{op: on_image(op) for op in ["GlobalAveragePool", "GlobalMaxPool"]},
    **{op: on_image(op, **WINDOW) for op in ["AveragePool", "MaxPool"]},
    **{f"{op}-rows": on(op, (1, 2, 6, 7), ceil_mode=1, **WINDOW) for op in ["AveragePool", "MaxPool"]},
    **{f"{op}-dilated": on(op, (2, 2, 9), kernel_shape=[3], dilations=[2]) for op in ["AveragePool", "MaxPool"]},
    "AveragePool-padding": on_image("AveragePool", count_include_pad=1, kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    **{
        f"{op}-{name}": on_image(op, shape=(1, 8, 5, 6), kernel_shape=[size] * 2, strides=[2, 2], pads=[size - 2] * 4)
        for op in ["AveragePool", "MaxPool"]
        for name, size in [("overlapping", 3), ("halving", 2)]
    },
    "MaxPool-3d": on_image("MaxPool", shape=(1, 2, 3, 4, 5), kernel_shape=[2, 2, 2], auto_pad="SAME_UPPER"),
    "MaxPool-indices": lambda m: m.node("MaxPool", m.weight(1, 2, 5, 5), outputs=2, **WINDOW)[0],
    "Conv": layer("Conv", (2, 3, 6, 5), (4, 3, 3, 2), (4,), strides=[2, 1], pads=[1, 0, 0, 1], dilations=[1, 2]),
    "Conv-dilated": on_image("Conv", np.linspace(-1, 1, 36).reshape(3, 3, 2, 2), dilations=[2, 3], **STRIDED),
    "Conv-groups": layer("Conv", (2, 4, 5, 5), (6, 2, 3, 3), group=2, auto_pad="SAME_LOWER", strides=[2, 2]),
    "Conv-depthwise": layer("Conv", (1, 3, 8), (3, 1, 3), (3,), group=3),
    "ConvTranspose": layer("ConvTranspose", (2, 3, 3, 4), (3, 2, 2, 2), (2,), strides=[2, 2]),
    "ConvTranspose-padded": layer(
        "ConvTranspose", (1, 4, 3, 3), (4, 1, 3, 3), group=2, strides=[2, 3], pads=[1, 0, 1, 0], output_padding=[1, 2]
    ),
    "Gemm": layer("Gemm", (2, 3), (3, 4), (4,)),
    "Gemm-A": layer("Gemm", (3, 2), (3, 4), (2, 1), transA=1, alpha=0.5, beta=2.0),
    "Gemm-B": layer("Gemm", (2, 3), (1, 3), (1,), transB=1),
    "Gemm-both": layer("Gemm", (3, 2), (4, 3), transA=1, transB=1),
    "MatMul": layer("MatMul", (2, 3, 4), (4, 5)),
    "MatMul-batches": layer("MatMul", (2, 1, 3, 4), (3, 4, 2)),
    "MatMul-left": layer("MatMul", (3, 4), (2, 4, 2)),
    "MatMul-row": layer("MatMul", (4,), (2, 4, 3)),
    "MatMul-column": layer("MatMul", (2, 3, 4), (4,)),
    "MatMul-shared": shared,
    "BatchNormalization": batch_normalization(lambda m: m.image(2, 3, 4, 5), 3),
    "BatchNormalization-rows": batch_normalization(lambda m: m.weight(3, 2, 5), 2),
    "BatchNormalization-features": batch_normalization(lambda m: m.weight(6, 4), 4),
    "LayerNormalization": layer("LayerNormalization", (2, 3, 8), (8,), (8,)),
    "LayerNormalization-axis": layer("LayerNormalization", (2, 3, 4), (3, 4), axis=1),
    "LayerNormalization-long": long_layer_normalization,
    "LayerNormalization-first": normalised_input,
    "RMSNormalization": layer("RMSNormalization", (3, 6), (6,)),
    "GroupNormalization": layer("GroupNormalization", (2, 4, 3), (4,), (4,), num_groups=2),
    "InstanceNormalization": layer("InstanceNormalization", (2, 3, 2, 3), (3,), (3,)),
    **{op: on(op, (2, 3, 5)) for op in ["Softmax", "LogSoftmax"]},
    **{f"{op}-axis": on(op, (2, 3, 5), axis=1) for op in ["Softmax", "LogSoftmax"]},
    "Softmax-long": lambda m: m.node("Mul", m.node("Softmax", m.weight(1, 1100)), m.constant(500.0)),
    "Concat": on("Concat", (2, 3), (2, 1), (2, 2), axis=-1),
    "Split": split,
    "Dropout": on("Dropout", (2, 3), constants=[0.0]),
    "Expand": on("Expand", (3, 1), constants=[[2, 3, 4]]),
    "Flatten": on("Flatten", (2, 3, 2)),
    "Reshape": on("Reshape", (2, 6), constants=[[3, -1]]),
    "Squeeze": on("Squeeze", (2, 1, 3)),
    "Unsqueeze": on("Unsqueeze", (2, 3), constants=[[1]]),
    "Transpose": on("Transpose", (2, 3, 4), perm=[1, 2, 0]),
    "Tile": on("Tile", (2, 3, 2), constants=[[2, 1, 3]]),
    "Trilu": on("Trilu", (2, 3, 4), constants=[1], upper=0),
    "DepthToSpace": on("DepthToSpace", (1, 8, 2, 3), blocksize=2, mode="CRD"),
    "SpaceToDepth": on("SpaceToDepth", (1, 2, 4, 2), blocksize=2),
    "Gather": on("Gather", (5, 3), constants=[[[0, 3], [3, -1]]]),
    "Gather-one": on("Gather", (2, 4, 3), constants=[2], axis=1),
    "Gather-many": on("Gather", (2, 5, 3), constants=[MANY], axis=1),
    "Slice": on("Slice", (4, 5), constants=[[1, -3], [3, 9]]),
    "Slice-steps": on_image("Slice", [4, 1], [0, 6], [2, -1], [-2, 3]),
    **{f"Pad-{mode}": on_image("Pad", PADS, mode=mode) for mode in ["constant", "reflect", "edge", "wrap"]},
    "Pad-cropping": on("Pad", (3, 4), constants=[[-1, 2, 1, -1]]),
    **{
        f"Resize-{mode}": on_image("Resize", None, [1, 1, 2, 1.5], mode=mode) for mode in ["nearest", "linear", "cubic"]
    },
    "Resize-down": on_image(
        "Resize", None, None, [2, 3, 3, 4], mode="linear", coordinate_transformation_mode="align_corners"
    ),
}
