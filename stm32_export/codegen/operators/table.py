"""Every operator that compiles: one row each, for the compiler and for the writer of .tflite files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.operators import (
    arithmetic,
    converting,
    convolution,
    depthwise,
    lookup,
    lstm,
    movement,
    pooling,
    rearranging,
    rings,
    softmax,
    svdf,
)
from stm32_export.codegen.operators.lookup import by_table

FIRST, SECOND, ALL = (0, 1), (1, 2), (0, None)
INTEGERS = ("int8", "int16", "int32")
Pick = Callable[[Operator, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Rule:
    lower: Callable[[Operator], Kernel | None]
    """Gives None if the output is its operand's very bytes."""
    options: str | None = None
    """The schema's table of its options, less the ending `Options`."""
    version: int = 2
    """The first that takes int8, so that old runtimes load a file that we write."""
    operands: tuple[int, int | None] = FIRST
    """The range of inputs that may be activations. The others are weights and settings."""
    by_channel: bool = False
    """Whether each channel of the output comes from that channel of the input alone."""
    moves: bool = False
    """Whether it only picks among one operand's values, so that their type makes no difference."""
    pick: Pick | None = None
    """If it moves values with even strides, this does the same to an array."""
    reads: tuple[str, ...] = ("int8",)
    writes: tuple[str, ...] = ("int8",)
    """The types that its operands, and its output, may have."""


def _picking(pick: Pick, options: str | None = None, **others: Any) -> Rule:
    source = others.get("operands", FIRST)[0]
    return Rule(rearranging.by_strides(pick, source), options, moves=True, pick=pick, **others)


def _reshaping(options: str | None = None) -> Rule:
    def pick(operator: Operator, values: np.ndarray) -> np.ndarray:
        return values

    lower = rearranging.lower_reshape
    return Rule(lower, options, 1, by_channel=True, moves=True, pick=pick, reads=INTEGERS, writes=INTEGERS)


def _lower_depthwise(operator: Operator) -> Kernel:
    place = operator.inputs[0].place
    return rings.lower_ring_filter(operator) if place and place.pitch else depthwise.lower_depthwise(operator)


RULES = {
    "ADD": Rule(arithmetic.lower_sum, "Add", operands=ALL),
    "ASSIGN_VARIABLE": Rule(rings.lower_assign, version=1),
    "AVERAGE_POOL_2D": Rule(pooling.lower_pooling, "Pool2D", by_channel=True),
    "CONCATENATION": Rule(movement.lower_concatenation, "Concatenation", operands=ALL),
    "CONV_2D": Rule(convolution.lower_convolution, "Conv2D", version=3),
    "DEPTHWISE_CONV_2D": Rule(_lower_depthwise, "DepthwiseConv2D", version=3, by_channel=True),
    "EXPAND_DIMS": _reshaping(),
    "FULLY_CONNECTED": Rule(convolution.lower_fully_connected, "FullyConnected", version=4),
    "HARD_SWISH": Rule(by_table(lookup.hard_swish), version=1, by_channel=True),
    "LEAKY_RELU": Rule(by_table(lookup.leaky_relu), "LeakyRelu", version=1, by_channel=True),
    "LOGISTIC": Rule(by_table(lookup.logistic), by_channel=True),
    "MAX_POOL_2D": Rule(pooling.lower_pooling, "Pool2D", by_channel=True),
    "MEAN": Rule(pooling.lower_mean, "Reducer", by_channel=True),
    "MUL": Rule(arithmetic.lower_multiply, "Mul", operands=ALL),
    "PACK": Rule(movement.lower_pack, "Pack", operands=ALL),
    "PAD": Rule(movement.lower_pad),
    "PRELU": Rule(arithmetic.lower_prelu, version=1, operands=ALL),
    "QUANTIZE": Rule(converting.lower_quantize, version=1, by_channel=True, reads=INTEGERS, writes=INTEGERS),
    "READ_VARIABLE": Rule(rings.lower_read, version=1),
    "REDUCE_MAX": Rule(pooling.lower_maximum, "Reducer", by_channel=True),
    "RELU": Rule(by_table(lookup.relu), by_channel=True),
    "RELU6": Rule(by_table(lookup.relu6), by_channel=True),
    "RESHAPE": _reshaping(),
    "RESIZE_NEAREST_NEIGHBOR": Rule(
        rearranging.lower_resize, "ResizeNearestNeighbor", by_channel=True, moves=True
    ),
    "SLICE": _picking(rearranging.plain_slice),
    "SOFTMAX": Rule(softmax.lower_softmax, "Softmax", writes=("int8", "int16")),
    "SPLIT": _picking(rearranging.split, "Split", operands=SECOND),
    "SPLIT_V": _picking(rearranging.split_by_lengths, "SplitV"),
    "SQUEEZE": _reshaping("Squeeze"),
    "STRIDED_SLICE": _picking(rearranging.strided_slice, "StridedSlice"),
    "SUB": Rule(arithmetic.lower_sum, "Sub", operands=ALL),
    "SVDF": Rule(svdf.lower_svdf, "SVDF", version=3),
    "TANH": Rule(by_table(lookup.tanh), by_channel=True),
    "TILE": _picking(rearranging.tile, version=3),
    "TRANSPOSE": _picking(rearranging.transpose),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Rule(lstm.lower_lstm, "UnidirectionalSequenceLSTM", version=1),
    "UNPACK": _picking(rearranging.unpack, "Unpack"),
}
RESHAPES = {kind for kind, rule in RULES.items() if rule.lower is rearranging.lower_reshape}


def operands(operator: Operator) -> tuple[Tensor, ...]:
    return operator.inputs[slice(*RULES[operator.kind].operands)]
