"""Writes a full-integer `.tflite` file, one operator at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from stm32_export.codegen.operators.table import RULES


@dataclass(frozen=True)
class Grid:
    """The 256 values of an int8 tensor: real = scale * (integer - zero_point)."""

    scale: float
    zero_point: int

    @classmethod
    def covering(cls, low: float, high: float) -> "Grid":
        """The grid from about `low` to `high` that holds zero exactly, as padding needs."""
        low, high = min(float(low), 0), max(float(high), 0)
        scale = max((high - low) / 255, 1e-7)  # the softmax kernel refuses a step near 2^-26
        return cls(float(np.float32(scale)), round(-low / scale) - 128)


PIXELS = Grid(1.0, -128)
PROBABILITIES = Grid(1 / 256, -128)  # fixed by the int8 softmax and logistic kernels


class _AlignedBuffer(schema.BufferT):
    """The format asks for data aligned to 16 bytes, which the generated Python does not do."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


class Writer:
    """Collects tensors, which it knows by index, and operators in the order that they run."""

    def __init__(self) -> None:
        self._buffers = [schema.BufferT()]  # the first is empty, for the tensors that hold no data
        self._tensors: list[schema.TensorT] = []
        self._operators: list[schema.OperatorT] = []
        self._kinds: list[str] = []

    def activation(self, name: str, shape: Sequence[int], grid: Grid) -> int:
        """An int8 tensor; `shape` leaves out the batch of one."""
        quantization = schema.QuantizationParametersT(scale=[grid.scale], zeroPoint=[grid.zero_point])
        return self._add(name, shape=[1, *shape], type=schema.TensorType.INT8, quantization=quantization)

    def constant(
        self, name: str, values: np.ndarray, scales: np.ndarray | None = None, axis: int = 0, zero: int = 0
    ) -> int:
        """An int8 or int32 tensor, with one scale, one for each index of `axis`, or none.

        `zero` is its zero point, which for weights has to be 0.
        """
        quantization = None
        if scales is not None:
            quantization = schema.QuantizationParametersT(
                scale=scales.tolist(), zeroPoint=[zero] * len(scales), quantizedDimension=axis
            )
        self._buffers.append(_AlignedBuffer(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self._add(
            name,
            shape=list(values.shape),
            type=getattr(schema.TensorType, values.dtype.name.upper()),
            quantization=quantization,
            buffer=len(self._buffers) - 1,
        )

    def operator(self, kind: str, inputs: list[int], output: int, options: dict[str, Any]) -> None:
        """`kind` and the keys of `options` are spelt as in the schema."""
        if kind not in self._kinds:
            self._kinds.append(kind)
        operator = schema.OperatorT(opcodeIndex=self._kinds.index(kind), inputs=inputs, outputs=[output])
        if table := RULES[kind].options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")(**options)
        self._operators.append(operator)

    def finish(self, first: int, last: int) -> bytes:
        """The file, with these two tensors as its input and output."""
        graph = schema.SubGraphT(
            name="main", tensors=self._tensors, operators=self._operators, inputs=[first], outputs=[last]
        )
        model = schema.ModelT(
            version=3,
            description="tinykiln",
            operatorCodes=[_operator_code(kind) for kind in self._kinds],
            subgraphs=[graph],
            buffers=self._buffers,
        )
        return _packed(model)

    def _add(self, name: str, **fields: Any) -> int:
        self._tensors.append(schema.TensorT(name=name, **fields))
        return len(self._tensors) - 1


def described(tflite: bytes, words: str) -> bytes:
    """One of our files, with more in its description."""
    if not words:
        return tflite
    model = schema.ModelT.InitFromPackedBuf(tflite)
    model.description = f"tinykiln. {words}"
    model.buffers = [one if one.data is None else _AlignedBuffer(data=one.data) for one in model.buffers]
    return _packed(model)


def _packed(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _operator_code(kind: str) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, kind)
    return schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=code, version=RULES[kind].version)


def as_input(pixels: np.ndarray) -> np.ndarray:
    """uint8 pixels as the int8 input of one of our models."""
    return (pixels.astype(np.int16) + PIXELS.zero_point).astype(np.int8)
