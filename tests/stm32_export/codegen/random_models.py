"""Seeded random models: `fan` checks arithmetic, layer by layer, and `chain` checks the memory plan."""

import numpy as np
import pytest

from benchmarks.inference import tflite_micro_outputs
from tests.stm32_export.codegen.builder import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, Builder


def pick(b, *choices):
    return choices[b.rng.integers(len(choices))]


def activation(b):
    return pick(b, NONE, NONE, RELU, RELU, RELU6, RELU_N1_TO_1)


def window(b, x, dilated=True):
    size = pick(b, (3, 3), (3, 3), (1, 1), tuple(b.rng.integers(1, 6, 2)))
    stride = pick(b, (1, 1), (1, 1), (2, 2), tuple(b.rng.integers(1, 4, 2)))
    dilation = pick(b, (1, 1), (1, 1), (1, 1), tuple(b.rng.integers(1, 4, 2))) if dilated else (1, 1)
    fits = all((size[axis] - 1) * dilation[axis] < x.shape[axis + 1] for axis in (0, 1))
    settings = {"size": size, "stride": stride, "padding": pick(b, SAME, VALID) if fits else SAME}
    return settings | {"activation": activation(b)} | ({"dilation": dilation} if dilated else {})


def maybe_padded(b, x):
    return b.pad(x, [(0, 0), *b.rng.integers(0, 3, (2, 2)), (0, 0)]) if b.rng.random() < 0.25 else x


def conv(b, x):
    x = maybe_padded(b, x)
    count = pick(b, 1, 2, 3, 4, 7, 8, 12, 16)
    groups = 2 if count % 2 == x.shape[3] % 2 == 0 and b.rng.random() < 0.15 else 1
    return b.conv(x, count, groups=groups, per_channel=pick(b, True, True, False), **window(b, x))


def depthwise(b, x):
    x = maybe_padded(b, x)
    return b.depthwise(x, pick(b, 1, 1, 1, 2, 3), **window(b, x))


def depthwise_3x3(b, x):
    x = maybe_padded(b, x)
    padding = pick(b, SAME, SAME, VALID) if min(x.shape[1:3]) >= 3 else SAME
    stride = pick(b, (1, 1), (1, 1), (2, 2), (1, 2), (2, 1))
    return b.depthwise(x, stride=stride, padding=padding, activation=activation(b))


def dense(b, x):
    rows = pick(b, 1, 1, x.shape[1])
    settings = {
        "activation": activation(b),
        "per_channel": pick(b, True, False),
        "bias": pick(b, None, None, False),
    }
    y = b.dense(b.reshape(x, (rows, x.size // rows)), pick(b, 1, 2, 5, 8, 10), **settings)
    return b.reshape(y, (1, rows, 1, y.shape[1]))


def pool(b, x):
    return b.pool(x, pick(b, "MAX", "AVERAGE"), **window(b, x, dilated=False))


def mean(b, x):
    return b.mean(x, pick(b, [1, 2], [2, 1], [1], [2], [-1], [1, 3]), keep=True)


def arithmetic(b, x):
    shape = pick(b, x.shape, (1,), x.shape[3:], tuple(pick(b, 1, side) for side in x.shape))
    others = [b.constant(shape, x.scale * 2 ** b.rng.uniform(-3, 1)), x]
    other = pick(b, lambda: pick(b, *others), lambda: mean(b, x), lambda: unary(b, x))()
    return b.combine(pick(b, "ADD", "MUL"), *pick(b, (x, other), (other, x)), activation(b))


def unary(b, x):
    return b.unary(pick(b, "RELU", "RELU6", "LOGISTIC", "HARD_SWISH", "QUANTIZE"), x)


def softmax(b, x):
    return b.unary("SOFTMAX", x)


def pad(b, x):
    return b.pad(x, [(0, 0), *b.rng.integers(0, 3, (2, 2)), pick(b, (0, 0), (1, 2))])


def concatenation(b, x):
    other = pick(b, x, b.pool(x, "MAX", stride=(1, 1), padding=SAME))
    return b.concatenate(pick(b, [x, other], [other, x, other]), pick(b, 1, 2, 3, -1))


def residual(b, x):
    def same_size(y, count):
        size, dilation = pick(b, (3, 3), (1, 1), (4, 2)), pick(b, (1, 1), (1, 1), (2, 1))
        return b.conv(y, count, size, dilation=dilation, activation=activation(b))

    steps = [
        lambda y: same_size(y, pick(b, 4, 6, y.shape[3])),
        lambda y: b.depthwise(y, activation=activation(b)),
        lambda y: b.depthwise(y, size=(5, 3)),
        lambda y: b.pool(y, "MAX", (3, 3), (1, 1), SAME),
        lambda y: unary(b, y),
    ]
    y = x
    for _ in range(b.rng.integers(1, 4)):
        y = pick(b, *steps, *steps[:2])(y)
    if y.shape != x.shape:
        y = same_size(y, x.shape[3])
    return b.combine("ADD", x, y, activation(b))


def projection(b, x):
    """A residual block that changes the shape, with its shortcut before or after its branch."""
    stride, count = pick(b, (2, 2), (2, 2), (1, 1), (3, 1)), pick(b, 4, 6, 8)

    def branch():
        y = b.depthwise(x, stride=stride) if pick(b, True, False) else b.conv(x, count, stride=stride)
        return b.conv(y, count, activation=NONE)

    def shortcut():
        return b.conv(x, count, (1, 1), stride, activation=NONE)

    return b.combine(
        "ADD", *(side() for side in pick(b, (branch, shortcut), (shortcut, branch))), activation(b)
    )


def pruned(b, x):
    """A last layer that ignores most of the channels before it."""
    y = b.conv(x, 13, per_channel=pick(b, True, False), bias=pick(b, None, None, False))
    for _ in range(b.rng.integers(3)):
        y = pick(b, depthwise, depthwise_3x3, pool, unary, arithmetic)(b, y)
    weights = b.rng.integers(-127, 128, (5, 1, 2, y.shape[3])) * (np.arange(y.shape[3]) % 3 == 1)
    return b.conv(y, 5, (1, 2), weights=weights)


SHAPE_KEEPING = [
    conv,
    conv,
    conv,
    depthwise,
    depthwise_3x3,
    depthwise_3x3,
    pool,
    arithmetic,
    unary,
    pad,
    concatenation,
]
EVERY_LAYER = [*SHAPE_KEEPING, dense, dense, mean, softmax, arithmetic, pool, pruned]
FAN_SHAPES = [
    (12, 20, 3),
    (6, 5, 24),
    (3, 30, 8),
    (24, 30, 1),
    (9, 5, 16),
    (2, 3, 120),
    (4, 45, 4),
    (12, 12, 5),
    (1, 2, 360),
]


def fan(seed):
    """Every kind of layer side by side, each on its own view of the input."""
    b = Builder((1, 720), seed)

    def view():
        return b.reshape(
            b.input, (1, *pick(b, *FAN_SHAPES)), 2 ** b.rng.uniform(-6.5, -3), b.rng.integers(-60, 60)
        )

    return b.finish(b.expose([layer(b, view()) for layer in EVERY_LAYER]))


def chain(seed):
    """Layers in a row, each free to overwrite the one before."""
    pytest.importorskip("tflite_micro")
    rng = np.random.default_rng(seed)
    b = Builder((1, *rng.integers(9, 28, 2), rng.choice([1, 3, 4, 8])), seed)
    x, layers = b.input, 0
    inputs = rng.integers(-128, 128, (2, x.size), np.int8)
    while layers < 6:
        before = len(b.graph.operators)
        y = pick(b, *SHAPE_KEEPING, *[residual] * 5, *[projection] * 3, pruned)(b, x)
        first, second = tflite_micro_outputs(b.finish(y), inputs)
        if 60 < y.size < 8000 and len(np.unique(first)) > 24 and np.mean(first != second) > 0.4:
            x, layers = y, layers + 1
        else:  # it would hide the layers before it
            del b.graph.operators[before:]
    return b.finish(x)
