"""Works out, for a batch of one, what a converter left to run time because the batch was open."""

import warnings
from dataclasses import replace

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from stm32_export.codegen.graph import LARGEST_TENSOR, Graph, Operator, Tensor
from stm32_export.codegen.operators.table import RESHAPES, RULES
from stm32_export.codegen.reader import CUSTOM

_UNREPEATABLE = (CUSTOM, "RANDOM_", "MULTINOMIAL")


def fold_shape_arithmetic(graph: Graph, tflite: bytes) -> Graph:
    """Most of it only tells a reshape what its output's shape already says. LiteRT runs any other, once."""
    operators = (replace(op, inputs=op.inputs[:1]) if op.kind in RESHAPES else op for op in graph.operators)
    graph = without_unused(replace(graph, operators=tuple(operators)))
    fixed = fixed_operators(graph)
    reshapes = [op for op in graph.operators if op.kind in RESHAPES and op.output.open_axes]
    if not fixed and all(op.inputs[0].size == op.output.size for op in reshapes):
        return graph
    if has_open_size(graph) or any(op.output.size > LARGEST_TENSOR for op in graph.operators):
        return graph
    try:
        return graph.without(fixed).with_tensors(_as_run(graph, tflite, fixed))
    except (RuntimeError, ValueError):  # the refusal will name what LiteRT could not run
        return graph


def has_open_size(graph: Graph) -> bool:
    return any(axis > 0 for source in graph.inputs for axis in source.open_axes)


def fixed_operators(graph: Graph) -> set[Operator]:
    """Those whose output depends on shapes and constants alone."""
    fixed: dict[Tensor, Operator] = {}
    for operator in graph.operators:
        known = operator.inputs and all(t.data is not None or t in fixed for t in operator.inputs)
        known = known and not operator.output.place
        if operator.kind == "SHAPE" or (known and not operator.kind.startswith(_UNREPEATABLE)):
            fixed[operator.output] = operator
    return set(fixed.values())


def without_unused(graph: Graph) -> Graph:
    """An operator that changes state stays, and so does one that we do not know, since it may."""
    fixed, needed, unused = fixed_operators(graph), set(graph.outputs), set()
    for operator in reversed(graph.operators):
        pure = operator.kind in (*RULES, "DEQUANTIZE") and operator.kind != "ASSIGN_VARIABLE"
        if operator.output not in needed and (pure or operator in fixed):
            unused.add(operator)
        else:
            needed.update(operator.inputs)
    return graph.without(unused)


def _as_run(graph: Graph, tflite: bytes, fixed: set[Operator]) -> dict[Tensor, Tensor]:
    """Each operator's output with its true shape, and with its values too if they are fixed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that keeping every tensor is meant for debugging
        interpreter = Interpreter(
            model_content=tflite,
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
            experimental_preserve_all_tensors=True,
        )
    interpreter.allocate_tensors()
    for source in graph.inputs:
        interpreter.tensor(source.index)().fill(0)
    interpreter.invoke()
    changes = {}
    for operator in graph.operators:
        if operator.output.dtype in ("resource", "nothing"):
            continue
        values = interpreter.get_tensor(operator.output.index)
        data = values if operator in fixed else None
        changes[operator.output] = replace(operator.output, shape=values.shape, data=data)
    return changes
