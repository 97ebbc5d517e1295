"""Turns a graph into a list of kernels."""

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
    softmax,
)
from stm32_export.codegen.reader import DAMAGE, check_activation, read_graph
from stm32_export.codegen.rewrites import drop_unread_channels, fold_padding, make_scales_positive
from stm32_export.errors import Error

LOWERINGS: dict[str, Callable[[Operator], Kernel]] = {
    "ADD": arithmetic.lower_add,
    "AVERAGE_POOL_2D": pooling.lower_pooling,
    "CONCATENATION": movement.lower_concatenation,
    "CONV_2D": convolution.lower_convolution,
    "DEPTHWISE_CONV_2D": depthwise.lower_depthwise,
    "FULLY_CONNECTED": convolution.lower_fully_connected,
    "HARD_SWISH": lookup.by_table(lookup.hard_swish),
    "LEAKY_RELU": lookup.by_table(lookup.leaky_relu),
    "LOGISTIC": lookup.by_table(lookup.logistic),
    "MAX_POOL_2D": pooling.lower_pooling,
    "MEAN": pooling.lower_mean,
    "MUL": arithmetic.lower_multiply,
    "PAD": movement.lower_pad,
    "QUANTIZE": lookup.by_table(lookup.requantize),
    "RELU": lookup.by_table(lookup.relu),
    "RELU6": lookup.by_table(lookup.relu6),
    "SOFTMAX": softmax.lower_softmax,
}
SUPPORTED = (*LOWERINGS, "RESHAPE")
MANY_OPERANDS = ("ADD", "MUL", "CONCATENATION")


@dataclass(frozen=True)
class Program:
    input: Tensor
    outputs: tuple[Tensor, ...]
    kernels: tuple[Kernel, ...]
    views: dict[Tensor, Tensor]
    """Each result of a RESHAPE, and the tensor whose bytes it shares."""

    @property
    def output(self) -> Tensor:
        """The one that `model_output` points to."""
        return self.outputs[0]

    def storage(self, tensor: Tensor) -> Tensor:
        return self.views.get(tensor, tensor)


def lower(tflite: bytes) -> Program:
    graph = read_graph(tflite, SUPPORTED)
    kernels: list[Kernel] = []
    views: dict[Tensor, Tensor] = {}
    try:
        for operator in drop_unread_channels(fold_padding(make_scales_positive(graph))).operators:
            operands = operator.inputs if operator.kind in MANY_OPERANDS else operator.inputs[:1]
            for tensor in operands:
                check_activation(tensor)
            operator.require(any(tensor.data is None for tensor in operands), "its inputs are all constants")
            if operator.kind == "RESHAPE":
                operator.require(operands[0].size == operator.output.size, "it changes the number of values")
                views[operator.output] = views.get(operands[0], operands[0])
            else:
                kernels.append(LOWERINGS[operator.kind](operator))
    except (*DAMAGE, ZeroDivisionError) as error:
        raise Error("An operator in the TFLite file is damaged. Copy or convert the file again.") from error
    return Program(graph.input, (graph.output,), tuple(kernels), views)
