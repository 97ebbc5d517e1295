"""A model as the compiler sees it: tensors of static shapes, and operators in running order."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stm32_export.codegen.state import Place
from stm32_export.errors import Error

LARGEST_TENSOR = 1 << 26
CHANGE_LAYER = "Change that layer and convert the model again."
_VALUE_BYTES = {"int16": 2, "int32": 4, "float32": 4}


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    scales: np.ndarray
    zero_points: np.ndarray
    data: np.ndarray | None = None
    index: int = -1
    """Its number in the file."""
    open_axes: tuple[int, ...] = ()
    """Where the file leaves the length open, and `shape` has a 1 in its place."""
    place: Place | None = None
    """Given if it lies in the caller's state."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * _VALUE_BYTES.get(self.dtype, 1)

    @property
    def arena_bytes(self) -> int:
        """None of a constant's lie there, nor of a tensor in the state."""
        return self.nbytes if self.data is None and self.place is None else 0

    @property
    def rows(self) -> int:
        """An image's. In an image of one row, such as a signal, each pixel counts as a row."""
        if len(self.shape) != 4 or self.shape[0] != 1:
            return 1
        return self.shape[1] if self.shape[1] > 1 else self.shape[2]

    @property
    def row_bytes(self) -> int:
        return self.size // self.rows

    @property
    def row_pixels(self) -> int:
        return self.row_bytes // self.shape[-1]

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points[0])

    def quantized_like(self, other: "Tensor") -> bool:
        return self.zero_point == other.zero_point and math.isclose(self.scale, other.scale, rel_tol=1e-5)

    def quantized_exactly_like(self, other: "Tensor") -> bool:
        return np.array_equal(self.scales, other.scales) and np.array_equal(
            self.zero_points, other.zero_points
        )


@dataclass(frozen=True, eq=False)
class Operator:
    """It has one output. An operator of the file that has several, such as SPLIT, becomes one for each."""

    kind: str
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: Any
    """The schema's options object for this kind, such as Conv2DOptionsT. For CALL_ONCE, what it runs."""
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Top, bottom, left and right of a PAD that was folded into this operator."""
    part: int = 0
    """Which of the file's outputs it makes."""

    def require(self, condition: object, problem: str, advice: str = CHANGE_LAYER) -> None:
        if not condition:
            raise Obstacle(problem, advice, self)

    def require_output_grid(self, steps: int, zero_point: int) -> None:
        """Some of TFLite's kernels write steps of 1 / `steps`, whatever the file says."""
        scale = math.isclose(self.output.scale, 1 / steps, rel_tol=1e-3)
        problem = f"its output needs the scale 1/{steps} and the zero point {zero_point}"
        self.require(scale and self.output.zero_point == zero_point, problem)

    def constant(self, index: int, *dtypes: str) -> np.ndarray:
        """The values of an input that has to be known when compiling."""
        tensor = self.inputs[index]
        self.require(tensor.data is not None, "its weights or settings depend on the model's input")
        self.require(tensor.dtype in dtypes, f"its weights or settings are {tensor.dtype}, not {dtypes[0]}")
        return np.array(tensor.data, np.int64)

    def setting(self, index: int) -> np.ndarray:
        """An input that holds axes, positions or lengths."""
        return self.constant(index, "int32", "int64")


class Obstacle(Error):
    """One reason why a model cannot be compiled, and what would remove it."""

    def __init__(self, problem: str, advice: str, operator: Operator | None = None) -> None:
        super().__init__(problem, advice)
        self.problem, self.advice, self.operator = problem, advice, operator


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]

    @property
    def input(self) -> Tensor:
        """A model that compiles has no other."""
        return self.inputs[0]

    def read_once(self) -> set[Tensor]:
        """The tensors that one operator reads, and the application does not."""
        reads = Counter(tensor for operator in self.operators for tensor in operator.inputs)
        return {tensor for tensor, count in reads.items() if count == 1} - set(self.outputs)

    def with_tensors(self, changes: Mapping[Tensor, Tensor]) -> "Graph":
        def changed(*tensors: Tensor) -> tuple[Tensor, ...]:
            return tuple(changes.get(tensor, tensor) for tensor in tensors)

        operators = tuple(
            replace(operator, inputs=changed(*operator.inputs), output=changed(operator.output)[0])
            for operator in self.operators
        )
        return Graph(changed(*self.inputs), changed(*self.outputs), operators)

    def without(self, dropped: set[Operator]) -> "Graph":
        return replace(self, operators=tuple(op for op in self.operators if op not in dropped))
