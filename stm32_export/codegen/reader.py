"""Reads a .tflite file into a Graph, as it is. Only a file that cannot be read is refused here."""

import struct
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.state import Place, StatePart
from stm32_export.errors import Error

# What the flatbuffers library, and any use of its objects, raises when an offset or a length is wrong.
DAMAGE = (struct.error, IndexError, KeyError, TypeError, ValueError, AttributeError, OverflowError)
CUSTOM = "custom operator "
"""How the kind of an operator starts that is not TFLite's own."""


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


OPERATOR_NAMES = _names(schema.BuiltinOperator)
TYPE_NAMES = _names(schema.TensorType)


def read_graph(tflite: bytes) -> Graph:
    if tflite[4:8] != b"TFL3":
        raise Error("This is not a TFLite file. Give a .tflite model made by the TensorFlow Lite converter.")
    try:
        return _graph(schema.ModelT.InitFromPackedBuf(tflite, 0))
    except DAMAGE as error:
        raise Error("The TFLite file is truncated or damaged. Copy or convert it again.") from error


def _graph(model: Any) -> Graph:
    main = _subgraph(model, 0)
    operators = (
        replace(op, options=_subgraph(model, op.options.initSubgraphIndex).operators)
        if op.kind == "CALL_ONCE"
        else op
        for op in main.operators
    )
    graph = replace(main, operators=tuple(operators))
    _check_order(graph)
    return graph


def _subgraph(model: Any, number: int) -> Graph:
    subgraph = model.subgraphs[number]
    tensors = [_tensor(index, tensor, model.buffers) for index, tensor in enumerate(subgraph.tensors or ())]

    def listed(indices: Any) -> tuple[Tensor, ...]:
        return tuple(tensors[index] for index in (() if indices is None else indices) if index >= 0)

    operators = []
    for operator in subgraph.operators or ():
        kind = _kind(model.operatorCodes[operator.opcodeIndex])
        # An operator that only changes state has no output in the file.
        outputs = listed(operator.outputs) or (Tensor("", (), "nothing", np.empty(0), np.empty(0)),)
        for part, output in enumerate(outputs):
            operators.append(
                Operator(kind, listed(operator.inputs), output, operator.builtinOptions, part=part)
            )
    return Graph(listed(subgraph.inputs), listed(subgraph.outputs), tuple(operators))


def _check_order(graph: Graph) -> None:
    made = {graph.input, *graph.inputs, *(operator.output for operator in graph.operators)}
    if not graph.outputs or any(tensor.data is not None or tensor.place for tensor in made):
        raise ValueError("a constant or a variable stands where an activation should")
    variables = [tensor for operator in graph.operators for tensor in operator.inputs if tensor.place]
    if len(set(variables)) < len(variables):
        raise ValueError("two layers share their state")
    known = set(graph.inputs)
    for operator in graph.operators:
        if operator.output in known or not known.issuperset(made.intersection(operator.inputs)):
            raise ValueError("the operators are not in running order")
        known.add(operator.output)


def _kind(code: Any) -> str:
    if code.customCode:
        return f"{CUSTOM}{code.customCode.decode(errors='replace')!r}"
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    return OPERATOR_NAMES.get(number, f"operator number {number}")


def _tensor(index: int, tensor: Any, buffers: list[Any]) -> Tensor:
    name = (tensor.name or b"").decode(errors="replace")
    shape = () if tensor.shape is None else tuple(int(side) for side in tensor.shape)
    signature = () if tensor.shapeSignature is None else tensor.shapeSignature
    open_axes = tuple(axis for axis, side in enumerate(signature) if side < 0)
    dtype = "sparse" if tensor.sparsity is not None else TYPE_NAMES[tensor.type].lower()
    data = buffers[tensor.buffer].data
    if data is None or not len(data) or tensor.isVariable:
        data = None
    elif dtype in ("int8", "int16", "int32", "int64", "float32"):
        data = np.frombuffer(data, dtype).reshape(shape)
    quantization = tensor.quantization
    if quantization is None or quantization.scale is None or quantization.zeroPoint is None:
        scales, zero_points = np.empty(0), np.empty(0)
    else:
        scales, zero_points = quantization.scale.astype(np.float64), quantization.zeroPoint
    read = Tensor(name, shape, dtype, scales, zero_points, data, index, open_axes)
    if not tensor.isVariable:
        return read
    # A recurrent layer's own state. TFLite Micro starts it at real zeros, whatever the file holds.
    zero = np.int8(read.zero_point if dtype == "int8" and len(zero_points) else 0)
    return replace(read, place=Place(StatePart(np.broadcast_to(zero, read.nbytes))))
