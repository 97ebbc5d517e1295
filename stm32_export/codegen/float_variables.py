"""Keeps in int8 the variables that a converter left as floats, with the same result.

Such a variable is only moved about, joined to other values and then quantized. Quantizing first gives the
same bytes, so every float on the way gets an int8 twin on the grid that it ends on.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.operators.converting import THROUGH_FLOAT, quantized
from stm32_export.codegen.operators.table import RULES, operands
from stm32_export.codegen.shape_arithmetic import without_unused
from stm32_export.codegen.state import StatePart
from stm32_export.codegen.variables import new_variable

Grid = tuple[float, int]
"""A scale and a zero point."""


def quantize_variables(graph: Graph) -> Graph:
    """A float variable that meets any arithmetic is still read as floats, for the refusal to name."""
    if not any(_moves_floats(op) and op.kind.endswith("_VARIABLE") for op in graph.operators):
        return graph
    endings = _endings(graph)
    twins = _Twins(graph, endings)
    operators = [
        Operator("QUANTIZE", (source,), twin, None) for source in graph.inputs for twin in twins.of(source)
    ]
    for operator in graph.operators:
        if operator in endings:
            twin = twins.on(_grid(operator.output), operator.inputs[0])
            operators.append(Operator("RESHAPE", (twin,), operator.output, None))
        elif not (operator.kind == "ASSIGN_VARIABLE" and _moves_floats(operator)):
            operators.append(operator)
        operators += [twins.maker(twin, operator) for twin in twins.of(operator.output)]
    return without_unused(replace(graph, operators=tuple(operators)))


class _Twins:
    """For each float that some ending needs, an int8 tensor on each grid that it is needed on."""

    def __init__(self, graph: Graph, endings: set[Operator]) -> None:
        self._twins: dict[Tensor, dict[Grid, Tensor]] = defaultdict(dict)
        self._variables: dict[tuple[StatePart, Grid], Tensor] = {}
        makers = {operator.output: operator for operator in graph.operators}
        wanted = [(op.inputs[0], op.output) for op in graph.operators if op in endings]
        while wanted:
            tensor, like = wanted.pop()
            if _grid(like) in self._twins[tensor]:
                continue
            self._twins[tensor][_grid(like)] = self._twin(tensor, like)
            if (maker := makers.get(tensor)) and _moves_floats(maker):
                wanted += [(source, like) for source in operands(maker)]
            elif tensor.place:
                wanted += [(assigned, like) for assigned in makers if assigned.place == tensor.place]

    def of(self, tensor: Tensor) -> list[Tensor]:
        return list(self._twins[tensor].values())

    def on(self, grid: Grid, tensor: Tensor) -> Tensor:
        return self._twins[tensor][grid]

    def maker(self, twin: Tensor, operator: Operator) -> Operator:
        """What makes a twin of the operator's output."""
        if _moves_floats(operator):
            moved = operands(operator)
            inputs = (
                self.on(_grid(twin), tensor) if tensor in moved else tensor for tensor in operator.inputs
            )
            return replace(operator, inputs=tuple(inputs), output=twin)
        if operator.kind == "DEQUANTIZE" and operator.inputs[0].dtype == "int8":
            return Operator("QUANTIZE", operator.inputs, twin, THROUGH_FLOAT)
        return Operator("QUANTIZE", (operator.output,), twin, None)

    def _twin(self, tensor: Tensor, like: Tensor) -> Tensor:
        twin = replace(tensor, dtype="int8", scales=like.scales, zero_points=like.zero_points)
        if tensor.data is not None:
            return replace(twin, data=quantized(tensor.data, like))
        if not tensor.place:
            return twin
        key = tensor.place.store, _grid(like)
        if key not in self._variables:
            initial = replace(twin, data=quantized(tensor.place.store.initial.view(np.float32), like))
            self._variables[key] = new_variable(tensor.name, twin, initial)
        return replace(twin, place=self._variables[key].place)


def _endings(graph: Graph) -> set[Operator]:
    """Each QUANTIZE of floats of which some were moved there from a variable."""
    remembered, endings = set(), set()
    for operator in graph.operators:
        if any(tensor.place or tensor in remembered for tensor in operator.inputs):
            if _moves_floats(operator):
                remembered.add(operator.output)
            elif operator.kind == "QUANTIZE" and operator.output.dtype == "int8":
                endings.add(operator)
    return endings


def _moves_floats(operator: Operator) -> bool:
    if operator.output.dtype != "float32" or operator.kind not in RULES:
        return False
    joins = operator.kind in ("CONCATENATION", "PACK", "READ_VARIABLE", "ASSIGN_VARIABLE")
    return joins or RULES[operator.kind].moves


def _grid(tensor: Tensor) -> Grid:
    return tensor.scale, tensor.zero_point
