"""The few operators that a score is made of, so that one definition gives the int8 and the float model.

The quantizer is not asked: it takes its ranges from normal data, and so would saturate at the threshold.
Axes and shapes leave out the batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from stm32_export.tflite import Grid, Writer

T = TypeVar("T")


class Operators(Protocol[T]):
    """A `grid` is that of the result. Operators that take none keep their operand's."""

    def constant(self, values: np.ndarray, grid: Grid) -> T: ...
    def reshape(self, x: T, shape: Sequence[int]) -> T: ...
    def channels(self, x: T, first: int, count: int) -> T: ...
    def join(self, parts: Sequence[T]) -> T: ...
    def largest(self, x: T, axis: int) -> T: ...
    def pooled(self, x: T, rows: int, columns: int) -> T: ...
    def subtract(self, x: T, y: T, grid: Grid) -> T: ...
    def multiply(self, x: T, y: T, grid: Grid) -> T: ...
    def magnitude(self, x: T, grid: Grid) -> T: ...
    def mixed(self, x: T, weights: np.ndarray, grid: Grid) -> T: ...


class Int8Tensor(NamedTuple):
    number: int
    shape: tuple[int, ...]
    grid: Grid


class Int8Graph:
    """Writes TFLite's operators."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._count = writer, 0

    def constant(self, values: np.ndarray, grid: Grid) -> Int8Tensor:
        levels = (np.rint(values / grid.scale) + grid.zero_point).clip(-128, 127).astype(np.int8)[None]
        number = self._writer.constant(self._name(), levels, np.array([grid.scale]), zero=grid.zero_point)
        return Int8Tensor(number, values.shape, grid)

    def reshape(self, x: Int8Tensor, shape: Sequence[int]) -> Int8Tensor:
        return self._add("RESHAPE", [x.number, self._setting(1, *shape)], shape, x.grid)

    def channels(self, x: Int8Tensor, first: int, count: int) -> Int8Tensor:
        shape = (*x.shape[:-1], count)
        inputs = [x.number, self._setting(*[0] * len(shape), first), self._setting(1, *shape)]
        return self._add("SLICE", inputs, shape, x.grid)

    def join(self, parts: Sequence[Int8Tensor]) -> Int8Tensor:
        shape = (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
        return self._add("CONCATENATION", [x.number for x in parts], shape, parts[0].grid, axis=len(shape))

    def largest(self, x: Int8Tensor, axis: int) -> Int8Tensor:
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        return self._add("REDUCE_MAX", [x.number, self._setting(axis + 1)], shape, x.grid, keepDims=True)

    def pooled(self, x: Int8Tensor, rows: int, columns: int) -> Int8Tensor:
        shape = (x.shape[0] - rows + 1, x.shape[1] - columns + 1, x.shape[2])
        window = {"filterHeight": rows, "filterWidth": columns}
        return self._add("AVERAGE_POOL_2D", [x.number], shape, x.grid, **window, **_SLIDING)

    def subtract(self, x: Int8Tensor, y: Int8Tensor, grid: Grid) -> Int8Tensor:
        return self._add("SUB", [x.number, y.number], np.broadcast_shapes(x.shape, y.shape), grid)

    def multiply(self, x: Int8Tensor, y: Int8Tensor, grid: Grid) -> Int8Tensor:
        return self._add("MUL", [x.number, y.number], np.broadcast_shapes(x.shape, y.shape), grid)

    def magnitude(self, x: Int8Tensor, grid: Grid) -> Int8Tensor:
        return self._add("LEAKY_RELU", [x.number], x.shape, grid, alpha=-1.0)

    def mixed(self, x: Int8Tensor, weights: np.ndarray, grid: Grid) -> Int8Tensor:
        """`weights` are the channels that come in x those that go out."""
        scales = (np.abs(weights).max(axis=0).clip(1e-4) / 127).astype(np.float32)
        levels = np.rint(weights / scales).astype(np.int8).T[:, None, None]
        kernel = self._writer.constant(self._name(), levels, scales)
        no_bias = np.zeros(len(scales), np.int32)
        bias = self._writer.constant(self._name(), no_bias, scales * np.float32(x.grid.scale))
        return self._add("CONV_2D", [x.number, kernel, bias], (*x.shape[:-1], len(scales)), grid, **_SLIDING)

    def _setting(self, *values: int) -> int:
        return self._writer.constant(self._name(), np.array(values, np.int32))

    def _add(
        self, kind: str, inputs: list[int], shape: Sequence[int], grid: Grid, **options: Any
    ) -> Int8Tensor:
        number = self._writer.activation(self._name(), shape, grid)
        self._writer.operator(kind, inputs, number, options)
        return Int8Tensor(number, tuple(shape), grid)

    def _name(self) -> str:
        self._count += 1
        return f"distance_{self._count}"


_SLIDING = {"padding": 1, "strideH": 1, "strideW": 1}  # 1 is VALID
