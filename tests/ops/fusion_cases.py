"""Seeded random graphs around what --optimize rewrites, near misses included. Each function fills one model."""

import math

import numpy as np

from tests.ops.cases import broadcastable, flip, numbers


def number(model, value):
    return model.constant(np.float32(value))


def either_order(model, op, a, b):
    return model.node(op, *([a, b] if flip(model) else [b, a]))


def follow(model, x, shape):
    """Up to eight element-wise nodes, whose results may be read a second time."""
    earlier = [x]
    for _ in range(model.random.integers(9)):
        kind = model.random.integers(6)
        if kind == 0:
            x = model.node(model.random.choice(["Relu", "Tanh", "Sigmoid", "HardSwish", "Gelu", "Abs", "Neg"]), x)
        elif kind == 1:
            x = model.node("Clip", x, number(model, -0.5), number(model, 2))
        elif kind == 2:
            x = model.node("BatchNormalization", x, *(model.weight(shape[1], low=0.5) for _ in range(4)))
        elif kind == 3:
            x = model.node("Div", x, model.weight(*broadcastable(model, shape), low=0.5))
        else:
            operand = [model.weight, model.input, lambda *_: model.random.choice(earlier)][model.random.integers(3)]
            other = operand(*(shape if flip(model) else broadcastable(model, shape)))
            x = either_order(model, model.random.choice(["Add", "Sub", "Mul"]), x, other)
        earlier.append(x)
    return x


def convolution_epilogues(model):
    for _ in range(40):
        groups, size = model.random.choice([1, 1, 4]).item(), numbers(model, 4, 5, 1)[0]
        op = model.random.choice(["Conv", "Conv", "ConvTranspose"])
        bias = [model.weight(4)] * flip(model)
        y = model.node(op, model.input(2, 4, size, 4), model.weight(4, 4 // groups, 1, 1), *bias, group=groups)
        y = follow(model, y, [2, 4, size, 4])
        if flip(model):
            model.node("Conv", y, model.weight(3, 4, 1, 1))


def gemm_epilogues(model):
    for _ in range(40):
        m, n, k = numbers(model, 1, 4, 3)
        if flip(model):
            operand = model.weight if flip(model) else model.input
            y = model.node("MatMul", model.input(2, m, k), operand(*[2] * flip(model), k, n))
        else:
            transposed = flip(model)
            b = model.weight(*([n, k] if transposed else [k, n]))
            c = [model.weight(*broadcastable(model, [2 * m, n]))] * flip(model)
            y = model.node("Gemm", model.input(2 * m, k), b, *c, transB=transposed, alpha=1 - flip(model) / 2)
            y = model.node("Reshape", follow(model, y, [2 * m, n]), model.constant([2, m, n]))
        follow(model, y, [2, m, n])


def gelu(model, x, divisor=2**0.5):
    gate = either_order(model, "Add", model.node("Erf", model.node("Div", x, number(model, divisor))), number(model, 1))
    a, b, c = model.random.permutation([x, gate, number(model, 0.5)])
    return either_order(model, "Mul", either_order(model, "Mul", a, b), c)


def tanh_gelu(model, x):
    cube = model.node("Mul", model.node("Pow", x, number(model, 3)), number(model, 0.044715))
    inner = model.node("Mul", model.node("Add", x, cube), number(model, math.sqrt(2 / math.pi)))
    gate = model.node("Add", model.node("Tanh", inner), number(model, 1))
    return model.node("Mul", model.node("Mul", x, number(model, 0.5)), gate)


def swish(model, x, alpha=1):
    return either_order(model, "Mul", x, model.node("Sigmoid", model.node("Mul", x, number(model, alpha))))


def layer_normalization(model, x, size, axis=-1, power=2):
    axes = model.constant([axis])
    centred = model.node("Sub", x, model.node("ReduceMean", x, axes))
    variance = model.node("ReduceMean", model.node("Pow", centred, number(model, power)), axes)
    y = model.node("Div", centred, model.node("Sqrt", model.node("Add", variance, number(model, 1e-3))))
    return either_order(model, "Add", either_order(model, "Mul", y, model.weight(size)), model.weight(size))


def decomposed_operators(model):
    def x():
        return model.node("Mul", model.input(2, 8, 8), number(model, 5))

    for _ in range(6):
        gelu(model, x())
    gelu(model, x(), divisor=1.41)
    tanh_gelu(model, x())
    for alpha in [1, 1.702, 1.01]:
        swish(model, x(), alpha)
    for options in [{}, {"axis": 1}, {"power": 4}]:
        layer_normalization(model, x(), 8, **options)


def attention(model, batch=2, heads=8, tokens=8, size=8, packed=False, mask=None, axis=-1):
    """As BERT has it, or, if packed, GPT-2."""
    width = heads * size
    x = model.input(batch, tokens, width)

    def project(columns):
        product = model.node("MatMul", x, model.weight(width, columns))
        return model.node("Add", model.node("Div", product, number(model, size)), model.weight(columns))

    if packed:
        parts = model.outputs(3, "Split", project(3 * width), axis=2, num_outputs=3)
    else:
        parts = [project(width) for _ in range(3)]
    q, k, v = (
        model.node("Transpose", model.node("Reshape", part, model.constant([batch, tokens, heads, size])), perm=order)
        for part, order in zip(parts, [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]], strict=True)
    )
    if flip(model):
        scores = model.node("Div", model.node("MatMul", q, k), number(model, 3))
    else:
        scores = model.node("MatMul", *(model.node("Mul", side, number(model, 0.6)) for side in (q, k)))
    if mask is not None:
        scores = either_order(model, "Add", scores, model.input(*mask))
    y = model.node("MatMul", model.node("Softmax", scores, axis=axis), v)
    return model.node("Transpose", y, perm=[0, 2, 1, 3] if flip(model) else [0, 3, 1, 2])


def attentions(model):
    for _ in range(16):
        batch, heads, tokens, size = *numbers(model, 1, 2, 1), *numbers(model, 1, 8, 3)
        mask = broadcastable(model, [batch, heads, tokens, tokens]) if flip(model) else None
        attention(model, batch, heads, tokens, size, flip(model), mask)
    attention(model, axis=2)
    for mask in [[2, 1, 1, 301], [301, 301]]:
        attention(model, heads=2, tokens=301, mask=mask)


def grouped_attention(model, batch=2, kv_heads=2, group=3, queries=1, keys=9, size=8, repeat=2):
    """As Llama has it if `repeat` is 2. With 1 the heads take turns, and with 3 it is the keys that repeat."""

    def repeated():
        shape = [batch, kv_heads, keys, size]
        shape.insert(repeat, group)
        x = model.node("Unsqueeze", model.input(batch, kv_heads, keys, size), model.constant([repeat]))
        x = model.node("Expand", x, model.constant(shape))
        return model.node("Reshape", x, model.constant([batch, kv_heads * group, keys, size]))

    k = model.node("Transpose", repeated(), perm=[0, 1, 3, 2])
    scores = model.node("MatMul", model.input(batch, kv_heads * group, queries, size), k)
    scores = model.node("Add", scores, model.input(batch, 1, queries, keys))
    return model.node("MatMul", model.node("Softmax", scores), repeated())


def grouped_attentions(model):
    for _ in range(24):
        grouped_attention(model, *numbers(model, 1, 4, 6), repeat=model.random.choice([2, 2, 0, 1, 3]).item())
    grouped_attention(model, batch=1, kv_heads=1, queries=193, keys=700)


def winograd_convolutions(model):
    """Odd sides, any padding and channels that fill no vector. The last has several chunks of tiles."""
    for batch, height, width in [
        *((*numbers(model, 1, 3, 1), *numbers(model, 12, 19, 2)) for _ in range(8)),
        (2, 41, 50),
    ]:
        inputs, outputs = numbers(model, 15, 40, 2)
        x = model.node("Conv", model.input(batch, 2, height, width), model.weight(inputs, 2, 1, 1))
        pads = numbers(model, 0, 3, 4)
        y = model.node(
            "Conv", x, model.weight(outputs, inputs, 3, 3), *[model.weight(outputs)] * flip(model), pads=pads
        )
        y = model.node("Relu", y) if flip(model) else y
        if flip(model):
            y = model.node(
                "Add", y, model.input(batch, outputs, height + sum(pads[::2]) - 2, width + sum(pads[1::2]) - 2)
            )
        model.node("Conv", y, model.weight(3, outputs, 1, 1))


def through_tokens(model, batch=2, channels=4, height=3, width=5):
    """An image becomes tokens for a linear layer, and an image again. Returns each value on the way."""
    values = [model.node("Conv", model.input(batch, 2, height, width), model.weight(channels, 2, 1, 1))]

    def add(op, *inputs, **attributes):
        values.append(model.node(op, values[-1], *inputs, **attributes))

    add("Reshape", model.constant([batch, channels, -1]))
    add("Transpose", perm=[0, 2, 1])
    add("MatMul", model.weight(channels, channels))
    add("Transpose", perm=[0, 2, 1])
    add("Reshape", model.constant([batch, channels, width, height]))
    add("Conv", model.weight(2, channels, 1, 1))
    return values


def images_and_tokens(model):
    """A second reader may need row-major memory, or take either layout."""
    for _ in range(24):
        value = model.random.choice(through_tokens(model, *numbers(model, 1, 3, 4)))
        model.node(model.random.choice(["Flatten", "Identity", "Softmax", "Neg", "Transpose"]), value)


def linear_layers_of_one_row(model):
    for _ in range(16):
        k, n = model.random.choice([256, 264, 300]).item(), *numbers(model, 1, 90, 1)
        if flip(model):
            y = model.node("MatMul", model.input(1, k), model.weight(k, n))
        else:
            transposed = flip(model)
            c = [model.weight(*broadcastable(model, [1, n]))] * flip(model)
            y = model.node(
                "Gemm", model.input(1, k), model.weight(*([n, k] if transposed else [k, n])), *c, transB=transposed
            )
        follow(model, model.node("Div", y, number(model, 8)), [1, n])


def shared_and_constant_inputs(model):
    x = model.node("Tanh", model.input(2, 1, 5))
    model.node("Reshape", model.node("Softmax", model.node("Flatten", x), axis=1), model.constant([2, 1, 5]))
    model.node("Neg", model.node("Flatten", x))
    model.node("BatchNormalization", model.weight(2, 3, 4), model.input(3), *(model.weight(3, low=0.5) for _ in "bmv"))


FUSION_CASES = [
    shared_and_constant_inputs,
    convolution_epilogues,
    gemm_epilogues,
    decomposed_operators,
    attentions,
    grouped_attentions,
    winograd_convolutions,
    images_and_tokens,
    linear_layers_of_one_row,
]
