"""Every operator that compiles: one row each, for the compiler and for the writer of .tflite files."""

from collections.abc import Callable
from dataclasses import dataclass

from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.operators import (
    arithmetic,
    convolution,
    depthwise,
    lookup,
    movement,
    pooling,
    rearranging,
    softmax,
)
from stm32_export.codegen.operators.lookup import by_table
from stm32_export.codegen.operators.rearranging import by_strides

FIRST, SECOND, ALL = (0, 1), (1, 2), (0, None)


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


RULES = {
    "ADD": Rule(arithmetic.lower_sum, "Add", operands=ALL),
    "AVERAGE_POOL_2D": Rule(pooling.lower_pooling, "Pool2D", by_channel=True),
    "CONCATENATION": Rule(movement.lower_concatenation, "Concatenation", operands=ALL),
    "CONV_2D": Rule(convolution.lower_convolution, "Conv2D", version=3),
    "DEPTHWISE_CONV_2D": Rule(depthwise.lower_depthwise, "DepthwiseConv2D", version=3, by_channel=True),
    "EXPAND_DIMS": Rule(rearranging.lower_reshape, version=1, by_channel=True, moves=True),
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
    "QUANTIZE": Rule(by_table(lookup.requantize), version=1, by_channel=True),
    "REDUCE_MAX": Rule(pooling.lower_maximum, "Reducer", by_channel=True),
    "RELU": Rule(by_table(lookup.relu), by_channel=True),
    "RELU6": Rule(by_table(lookup.relu6), by_channel=True),
    "RESHAPE": Rule(rearranging.lower_reshape, version=1, by_channel=True, moves=True),
    "RESIZE_NEAREST_NEIGHBOR": Rule(
        rearranging.lower_resize, "ResizeNearestNeighbor", by_channel=True, moves=True
    ),
    "SLICE": Rule(by_strides(rearranging.plain_slice), moves=True),
    "SOFTMAX": Rule(softmax.lower_softmax, "Softmax"),
    "SPLIT": Rule(by_strides(rearranging.split, source=1), "Split", operands=SECOND, moves=True),
    "SPLIT_V": Rule(by_strides(rearranging.split_by_lengths), "SplitV", moves=True),
    "SQUEEZE": Rule(rearranging.lower_reshape, "Squeeze", version=1, by_channel=True, moves=True),
    "STRIDED_SLICE": Rule(by_strides(rearranging.strided_slice), "StridedSlice", moves=True),
    "SUB": Rule(arithmetic.lower_sum, "Sub", operands=ALL),
    "TANH": Rule(by_table(lookup.tanh), by_channel=True),
    "TILE": Rule(by_strides(rearranging.tile), version=3, moves=True),
    "TRANSPOSE": Rule(by_strides(rearranging.transpose), moves=True),
    "UNPACK": Rule(by_strides(rearranging.unpack), "Unpack", moves=True),
}
RESHAPES = {kind for kind, rule in RULES.items() if rule.lower is rearranging.lower_reshape}


def operands(operator: Operator) -> tuple[Tensor, ...]:
    return operator.inputs[slice(*RULES[operator.kind].operands)]
