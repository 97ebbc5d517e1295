"""Seeded random models that the planner has to fuse: wide inside, and narrow at both ends."""

import numpy as np
import pytest

from stm32_export.codegen.lowering import lower
from stm32_export.codegen.memory_plan import plan_memory
from tests.stm32_export.codegen.builder import NONE, SAME, VALID, Builder
from tests.stm32_export.codegen.oracle import tflite_micro_outputs
from tests.stm32_export.codegen.random_models import (
    activation,
    conv,
    depthwise,
    depthwise_3x3,
    maybe_padded,
    pick,
    pool,
    projection,
    residual,
    unary,
)


def large_depthwise(b, x):
    x = maybe_padded(b, x)
    size = pick(b, (5, 5), (7, 7), (5, 5), (7, 7), (1, 9), (9, 1), (3, 6))
    padding = pick(b, SAME, SAME, VALID) if np.less_equal(size, x.shape[1:3]).all() else SAME
    stride = pick(b, (1, 1), (1, 1), (2, 2), (1, 3))
    return b.depthwise(x, size=size, stride=stride, padding=padding, activation=activation(b))


def plus_constant(b, x):
    return b.combine("ADD", x, b.constant(x.shape, x.scale / 2))


INNER = [conv, depthwise, depthwise_3x3, depthwise_3x3, large_depthwise, pool, unary, plus_constant]


def bottleneck(b, x):
    y = b.conv(x, pick(b, 15, 16, 24), pick(b, (1, 1), (1, 1), (3, 3)), activation=activation(b))
    for _ in range(b.rng.integers(1, 4)):
        y = pick(b, *INNER, residual, projection)(b, y)
    y = b.conv(y, x.shape[3], (1, 1), activation=NONE)
    return b.combine("ADD", x, y) if x.shape == y.shape else y


def fused(seed, builder=Builder):
    """Bottlenecks in a row. Every third model is a long strip, as those of sound and motion are."""
    pytest.importorskip("tflite_micro")
    rng = np.random.default_rng(seed)
    strip = [(rng.integers(150, 300), 1), (1, rng.integers(150, 300)), (rng.integers(80, 150), 2)][
        seed // 3 % 3
    ]
    sides = strip if seed % 3 == 2 else rng.integers(17, 36, 2)
    b = builder((1, *sides, rng.choice([3, 4])), seed)
    x, blocks = b.input, 0
    inputs = rng.integers(-128, 128, (2, x.size), np.int8)
    while blocks < 3:
        before = len(b.graph.operators)
        y = bottleneck(b, x)
        first, second = tflite_micro_outputs(tflite := b.finish(y), inputs)
        telling = y.size > b.input.size / 6 and len(np.unique(first)) > 24 and np.mean(first != second) > 0.4
        if telling and plan_memory(lower(tflite)).chains:
            x, blocks = y, blocks + 1
        else:  # it would hide the layers before it, or prove nothing about fusion
            del b.graph.operators[before:]
    return tflite
