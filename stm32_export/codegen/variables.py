"""Gives each resource variable its place in the state, with the values that CALL_ONCE starts it at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stm32_export.codegen.graph import LARGEST_TENSOR, Graph, Operator, Tensor
from stm32_export.codegen.state import Place, Ring

Name = tuple[bytes, bytes]
"""A variable's container and its name there, by which subgraphs share it."""


def place_variables(graph: Graph) -> Graph:
    """READ_VARIABLE then takes a tensor that lies in the state, and ASSIGN_VARIABLE gives one.

    A CALL_ONCE that does anything but assign constants stays, for the refusal to name.
    """
    names = _names(graph.operators)
    variables: dict[Name, Tensor] = {}
    initial: dict[Name, Tensor] = {}
    operators = []
    for operator in graph.operators:
        if operator.kind == "CALL_ONCE" and not variables and _only_assigns(operator.options):
            own = _names(operator.options)
            initial |= {own[op.inputs[0]]: op.inputs[1] for op in operator.options if op.inputs}
        elif operator.kind in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            handle, *assigned = operator.inputs
            name, values = names[handle], assigned[0] if assigned else operator.output
            if name not in variables:
                variables[name] = new_variable(name[1].decode(errors="replace"), values, initial.get(name))
            variable = replace(variables[name])  # an operator's output is a tensor of its own
            inputs, output = (assigned, variable) if assigned else ([variable], operator.output)
            operators.append(replace(operator, inputs=tuple(inputs), output=output))
        elif operator.kind != "VAR_HANDLE":
            operators.append(operator)
    return replace(graph, operators=tuple(operators))


def new_variable(name: str, like: Tensor, initial: Tensor | None) -> Tensor:
    """With no initial values it starts at real zeros."""
    if initial is not None:
        values = np.asarray(initial.data).ravel().view(np.int8)
    else:
        zero = like.zero_point if like.dtype == "int8" and len(like.zero_points) else 0
        values = np.full(min(like.nbytes, LARGEST_TENSOR), zero, np.int8)
    return replace(like, name=name, data=None, index=-1, place=Place(Ring(values, values.size)))


def _names(operators: Sequence[Operator]) -> dict[Tensor, Name]:
    handles = (operator for operator in operators if operator.kind == "VAR_HANDLE")
    return {op.output: (op.options.container or b"", op.options.sharedName or b"") for op in handles}


def _only_assigns(operators: Sequence[Operator]) -> bool:
    return all(
        op.kind == "VAR_HANDLE" or (op.kind == "ASSIGN_VARIABLE" and op.inputs[1].data is not None)
        for op in operators
    )
