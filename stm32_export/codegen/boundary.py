"""Finds the int8 core inside a float or uint8 input and outputs. Their conversion is left to the C API."""

from dataclasses import replace

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.operators.table import RULES, operands


def int8_core(graph: Graph) -> Graph:
    """Makes those tensors int8. What converted them is then a QUANTIZE, which usually changes nothing.

    Float arithmetic stays as it is, for the refusal to name.
    """
    changes: dict[Tensor, Tensor] = {}
    for source in graph.inputs:
        copies, readers = _copies(graph, source)
        grids = [reader.output for reader in readers if _converts(reader, source.dtype, "int8")]
        # A uint8 input has a grid of its own. A float one has room for only one.
        if grids and (source.dtype == "uint8" or all(map(grids[0].quantized_exactly_like, grids))):
            changes |= {copy: _as_integers(copy, grids[0]) for copy in copies}
    operators = list(graph.operators)
    for index, operator in enumerate(operators):
        if any(_converts(operator, inner, operator.output.dtype) for inner in ("int8", "int16")):
            copies, readers = _copies(graph, operator.output)
            if not readers:
                changes |= {copy: _as_integers(copy, operator.inputs[0]) for copy in copies}
                operators[index] = replace(operator, kind="QUANTIZE")
    return replace(graph, operators=tuple(operators)).with_tensors(changes)


def _converts(operator: Operator, before: str, after: str) -> bool:
    conversions = {
        ("QUANTIZE", "float32", "int8"),
        ("QUANTIZE", "uint8", "int8"),
        ("QUANTIZE", "int8", "uint8"),
        ("DEQUANTIZE", "int8", "float32"),
        ("DEQUANTIZE", "int16", "float32"),
    }
    if (operator.kind, before, after) not in conversions:
        return False
    return (operator.inputs[0].dtype, operator.output.dtype) == (before, after)


def _copies(graph: Graph, first: Tensor) -> tuple[set[Tensor], list[Operator]]:
    """The tensors that hold nothing but the values of `first`, and the operators that compute with them."""
    copies, readers = {first}, []
    for operator in graph.operators:
        if operator.kind in RULES and RULES[operator.kind].moves and copies.issuperset(operands(operator)):
            copies.add(operator.output)
        elif copies.intersection(operator.inputs):
            readers.append(operator)
    return copies, readers


def _as_integers(tensor: Tensor, neighbour: Tensor) -> Tensor:
    """A uint8 tensor moves down by 128. A float one takes the type and the grid of its neighbour."""
    if tensor.dtype == "uint8":
        return replace(tensor, dtype="int8", zero_points=tensor.zero_points - 128)
    return replace(tensor, dtype=neighbour.dtype, scales=neighbour.scales, zero_points=neighbour.zero_points)
