"""Turns a graph into a list of kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from stm32_export.codegen.boundary import int8_core
from stm32_export.codegen.delay_lines import turn_delay_lines
from stm32_export.codegen.dilation import fold_dilation
from stm32_export.codegen.float_variables import quantize_variables
from stm32_export.codegen.graph import Graph, Obstacle, Operator, Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.operators.table import RULES, operands
from stm32_export.codegen.packing import WORD, round_up
from stm32_export.codegen.reader import DAMAGE, read_graph
from stm32_export.codegen.refusal import refusal, survey
from stm32_export.codegen.rewrites import (
    drop_unread_channels,
    fold_padding,
    make_scales_positive,
    skip_copies,
)
from stm32_export.codegen.shape_arithmetic import fold_shape_arithmetic
from stm32_export.codegen.state import StatePart
from stm32_export.codegen.variables import place_variables
from stm32_export.errors import Error

STATE_ALIGNMENT = 16


@dataclass(frozen=True)
class Program:
    """The integer core of a model."""

    input: Tensor
    outputs: tuple[Tensor, ...]
    kernels: tuple[Kernel, ...]
    views: dict[Tensor, Tensor]
    """Each result that needs no kernel, such as a RESHAPE's, and the tensor whose bytes it shares."""
    file_input: Tensor
    file_outputs: tuple[Tensor, ...]
    """As the file declares them: int8, uint8, int16, int32 or float32."""

    @property
    def output(self) -> Tensor:
        """The one that `model_output` points to."""
        return self.outputs[0]

    def storage(self, tensor: Tensor) -> Tensor:
        return self.views.get(tensor, tensor)

    @cached_property
    def stores(self) -> dict[StatePart, range]:
        """The bytes of the caller's state that each takes."""
        stores, end = {}, 0
        for kernel in self.kernels:
            for place in filter(None, (tensor.place for tensor in (*kernel.inputs, kernel.output))):
                if place.store not in stores:
                    start, end = end, end + round_up(sum(run.size for run in place.store.runs), WORD)
                    stores[place.store] = range(start, end)
        return stores

    @property
    def state_bytes(self) -> int:
        return round_up(sum(map(len, self.stores.values())), STATE_ALIGNMENT)


def lower(tflite: bytes) -> Program:
    try:
        return _lower(tflite)
    except (*DAMAGE, ZeroDivisionError, Obstacle) as error:
        raise Error("An operator in the TFLite file is damaged. Copy or convert the file again.") from error


def _lower(tflite: bytes) -> Program:
    file = read_graph(tflite)
    graph = quantize_variables(place_variables(fold_shape_arithmetic(file, tflite)))
    graph = int8_core(fold_dilation(graph))
    obstacles, untried = survey(graph)
    if obstacles:
        raise refusal([*obstacles, *_obstacles_in(untried)])
    try:
        return _program(graph, file)
    except Obstacle as first:
        raise refusal(list(_obstacles_in(untried)) or [first]) from None


def _obstacles_in(operators: list[Operator]) -> Iterator[Obstacle]:
    """Each is lowered by itself, so that none hides the next."""
    for operator in operators:
        try:
            RULES[operator.kind].lower(operator)
        except Obstacle as obstacle:
            yield obstacle


def _program(graph: Graph, file: Graph) -> Program:
    for rewrite in (skip_copies, make_scales_positive, fold_padding, drop_unread_channels, turn_delay_lines):
        graph = rewrite(graph)
    kernels = []
    views: dict[Tensor, Tensor] = {}
    for operator in graph.operators:
        if kernel := RULES[operator.kind].lower(operator):
            kernels.append(kernel)
        else:
            (source,) = operands(operator)
            views[operator.output] = views.get(source, source)
    return Program(graph.input, graph.outputs, tuple(kernels), views, file.input, file.outputs)
