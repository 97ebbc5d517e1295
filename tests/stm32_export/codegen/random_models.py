"""Seeded random models: `fan` checks arithmetic, layer by layer, and `chain` checks the memory plan."""

import numpy as np

from tests.stm32_export.codegen.builder import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, Builder
from tests.stm32_export.codegen.oracle import noise, reference_outputs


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


def maximum(b, x):
    return b.mean(x, pick(b, [1, 2], [1], [2], [-1], [1, 3]), keep=True, kind="REDUCE_MAX")


def arithmetic(b, x):
    shape = pick(b, x.shape, (1,), x.shape[3:], tuple(pick(b, 1, side) for side in x.shape))
    others = [b.constant(shape, x.scale * 2 ** b.rng.uniform(-3, 1)), x]
    other = pick(b, lambda: pick(b, *others), lambda: mean(b, x), lambda: unary(b, x))()
    return b.combine(pick(b, "ADD", "SUB", "MUL"), *pick(b, (x, other), (other, x)), activation(b))


def unary(b, x):
    return b.unary(pick(b, "RELU", "RELU6", "LOGISTIC", "HARD_SWISH", "QUANTIZE", "LEAKY_RELU", "TANH"), x)


def prelu(b, x):
    return b.prelu(x, pick(b, x.shape[1:], (1, 1, x.shape[3]), (1, 1, x.shape[3]), (1,)))


def transpose(b, x):
    return b.transpose(x, [0, *b.rng.permutation([1, 2, 3])])


def plain_slice(b, x):
    starts = [b.rng.integers(-(-side // 2)) for side in x.shape]
    lengths = [pick(b, -1, side // 2 + 1) for side in x.shape]
    return b.slice(x, starts, lengths)


def strided_slice(b, x):
    def span(side):
        if side < 4:
            return slice(None)
        return pick(b, *np.s_[:, :, 1:, :-1, 1:-1:2, ::3, ::-1, -2:0:-2, -3 : side + 5])

    if pick(b, True, False, False):
        return b.expand(b.index(x, pick(b, 0, -1), *map(span, x.shape[1:])), 0)
    return b.index(x, *map(span, x.shape))


def split(b, x):
    """The parts trade places, and one of three or more is never read."""
    axis = pick(b, *(axis for axis in (1, 2, -1) if x.shape[axis] > 1))
    side = x.shape[axis]
    equal = [parts for parts in (2, 3, 4) if side % parts == 0]
    parts = b.split(x, pick(b, *equal, *equal, (side // 2, side - side // 2)), axis)
    return b.concatenate(parts[::-1][: max(2, len(parts) - 1)], axis)


def stack(b, x):
    """Two copies are packed, and one of them is unpacked."""
    image, axis = b.squeeze(x, 0), pick(b, 0, 1, 3, -2)
    both = b.pack([image, b.index(image, *np.s_[::-1, :, :])], axis)
    return b.expand(pick(b, *b.unpack(both, axis)), 0)


def resize(b, x):
    size = [pick(b, 2 * side, side, b.rng.integers(1, 2 * side + 1)) for side in x.shape[1:3]]
    return b.resize(x, size, *pick(b, (False, False), (True, False), (False, True)))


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
REARRANGING = [transpose, plain_slice, strided_slice, split, stack, resize]
EVERY_LAYER = [
    *SHAPE_KEEPING,
    *REARRANGING,
    prelu,
    dense,
    dense,
    mean,
    maximum,
    softmax,
    arithmetic,
    pool,
    pruned,
]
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


def fan(seed, builder=Builder):
    """Every kind of layer side by side, each on its own view of the input."""
    b = builder((1, 720), seed)

    def view():
        return b.reshape(
            b.input, (1, *pick(b, *FAN_SHAPES)), 2 ** b.rng.uniform(-6.5, -3), b.rng.integers(-60, 60)
        )

    return b.finish(b.expose([layer(b, view()) for layer in EVERY_LAYER]))


def chain(seed, layers=(*SHAPE_KEEPING, *[residual] * 5, *[projection] * 3, pruned)):
    """Layers in a row, each free to overwrite the one before."""
    rng = np.random.default_rng(seed)
    b = Builder((1, *rng.integers(9, 28, 2), rng.choice([1, 3, 4, 8])), seed)
    return b.finish(grown(b, b.input, layers)[-1])


def converted(seed):
    """As converters write them: a chain that rearranges, with several outputs, inside float or uint8."""
    rng, types = np.random.default_rng(seed), ("float32", "uint8", "int8")
    dtype = types[seed % 3]
    shape = (1, *rng.integers(9, 20, 2), rng.choice([3, 4, 8]))
    b = Builder(shape, seed, rng.uniform(0.03, 0.06), 120 if dtype == "uint8" else -3, dtype)
    x = b.input if dtype == "int8" else b.convert(b.input, "int8")
    layers = grown(b, x, (*REARRANGING, prelu, arithmetic, conv, conv, depthwise_3x3, residual))
    outputs = zip((layers[-1], layers[1], layers[3]), np.roll(types, seed), strict=True)
    return b.finish(*(y if dtype == "int8" else b.convert(y, str(dtype)) for y, dtype in outputs))


def grown(b, x, layers):
    """The outputs of six of these layers, picked at random and put one after the other."""
    inputs, outputs = noise(b.finish(x))[:2], []
    while len(outputs) < 6:
        before = len(b.graph.operators)
        y = pick(b, *layers)(b, x)
        ((first,), (second,)) = reference_outputs(b.finish(y), inputs)
        if 60 < y.size < 8000 and len(np.unique(first)) > 24 and np.mean(first != second) > 0.4:
            x = y
            outputs.append(y)
        else:  # it would hide the layers before it
            del b.graph.operators[before:]
    return outputs
