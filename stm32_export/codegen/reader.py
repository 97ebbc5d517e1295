"""Reads a .tflite file into a Graph, and refuses what is not a static, full-integer model."""

import struct
from collections.abc import Collection
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.errors import Error

# What the flatbuffers library, and any use of its objects, raises when an offset or a length is wrong.
DAMAGE = (struct.error, IndexError, KeyError, TypeError, ValueError, AttributeError, OverflowError)
LARGEST_TENSOR = 1 << 26
FULL_INTEGER = (
    "Convert it again with full-integer quantization: a representative dataset, "
    "TFLITE_BUILTINS_INT8, and tf.int8 as the inference input and output types."
)


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


OPERATOR_NAMES = _names(schema.BuiltinOperator)
TYPE_NAMES = _names(schema.TensorType)


def read_graph(tflite: bytes, supported: Collection[str] = OPERATOR_NAMES.values()) -> Graph:
    if tflite[4:8] != b"TFL3":
        raise Error("This is not a TFLite file. Give a .tflite model made by the TensorFlow Lite converter.")
    try:
        return _graph(schema.ModelT.InitFromPackedBuf(tflite, 0), supported)
    except DAMAGE as error:
        raise Error("The TFLite file is truncated or damaged. Copy or convert it again.") from error


def _graph(model: Any, supported: Collection[str]) -> Graph:
    main = model.subgraphs[0]
    if len(main.inputs) != 1 or len(main.outputs) != 1:
        raise Error(
            f"The model has {len(main.inputs)} inputs and {len(main.outputs)} outputs. "
            "Export it with one of each."
        )
    _check_static(main.tensors[main.inputs[0]])
    tensors = [_tensor(tensor, model.buffers) for tensor in main.tensors]
    source, result = tensors[main.inputs[0]], tensors[main.outputs[0]]
    check_activation(source)
    check_activation(result)

    kinds = [_kind(model.operatorCodes[operator.opcodeIndex]) for operator in main.operators or ()]
    if unknown := sorted(set(kinds) - {*supported, "DEQUANTIZE"}):
        hint = "Export it with a batch size of 1, which removes SHAPE. " if "SHAPE" in unknown else ""
        raise Error(
            f"The model uses {', '.join(unknown)}, which cannot be compiled. {hint}"
            f"Build it from these operators: {', '.join(sorted(supported))}."
        )

    operators, known = [], {source}
    for kind, operator in zip(kinds, main.operators or (), strict=True):
        inputs = tuple(tensors[index] for index in operator.inputs if index >= 0)
        (output,) = (tensors[index] for index in operator.outputs)
        check_activation(output)
        if output in known or any(tensor.data is None and tensor not in known for tensor in inputs):
            raise ValueError("the operators are not in running order")
        known.add(output)
        operators.append(Operator(kind, inputs, output, operator.builtinOptions))
    if result not in known or any(tensor.data is not None for tensor in known):
        raise ValueError("an activation is never computed")
    return Graph(source, result, tuple(operators))


def _kind(code: Any) -> str:
    if code.customCode:
        return f"the custom operator {code.customCode.decode(errors='replace')!r}"
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    return OPERATOR_NAMES.get(number, f"operator number {number}")


def _check_static(source: Any) -> None:
    if source.shapeSignature is not None and any(side < 0 for side in source.shapeSignature[1:]):
        shape = " x ".join("?" if side < 0 else str(side) for side in source.shapeSignature)
        raise Error(f"The model's input has a dynamic shape, {shape}. Export it with a fixed input size.")


def _tensor(tensor: Any, buffers: list[Any]) -> Tensor:
    name = (tensor.name or b"").decode(errors="replace")
    shape = () if tensor.shape is None else tuple(int(side) for side in tensor.shape)
    dtype = TYPE_NAMES[tensor.type].lower()
    if tensor.sparsity is not None:
        raise Error(f"The tensor {name!r} is sparse. Convert the model without the sparsity optimization.")
    data = buffers[tensor.buffer].data
    if data is None or not len(data):
        data = None
    elif dtype in ("int8", "int32", "int64"):
        data = np.frombuffer(data, dtype).reshape(shape)
    quantization = tensor.quantization
    if quantization is None or quantization.scale is None or quantization.zeroPoint is None:
        return Tensor(name, shape, dtype, np.empty(0), np.empty(0), data)
    return Tensor(name, shape, dtype, quantization.scale.astype(np.float64), quantization.zeroPoint, data)


def check_activation(tensor: Tensor) -> None:
    if tensor.dtype != "int8":
        raise Error(f"The model is not int8 throughout: {tensor.name!r} is {tensor.dtype}. {FULL_INTEGER}")
    single = len(tensor.scales) == len(tensor.zero_points) == 1
    if not (single and 0 < tensor.scale < np.inf and -128 <= tensor.zero_point <= 127):
        raise Error(f"The tensor {tensor.name!r} needs one valid scale and zero point. {FULL_INTEGER}")
    if min(tensor.shape, default=1) < 1 or tensor.size > LARGEST_TENSOR:
        raise Error(
            f"The tensor {tensor.name!r} has the shape {tensor.shape}, which is empty or larger than any "
            "microcontroller's memory. Export the model with a smaller, fixed input size."
        )
