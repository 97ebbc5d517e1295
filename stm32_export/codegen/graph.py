"""A model as the compiler sees it: static shapes, int8 activations, operators in running order."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from stm32_export.errors import Error


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    scales: np.ndarray
    zero_points: np.ndarray
    data: np.ndarray | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points[0])

    def quantized_like(self, other: "Tensor") -> bool:
        return self.zero_point == other.zero_point and math.isclose(self.scale, other.scale, rel_tol=1e-5)


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: Any
    """The schema's options object for this kind, such as Conv2DOptionsT."""
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Top, bottom, left and right of a PAD that was folded into this operator."""

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise Error(
                f"Cannot compile the {self.kind} that makes {self.output.name!r}: {problem}. "
                "Change that layer and convert the model again."
            )

    def require_probabilities(self) -> None:
        standard = self.output.zero_point == -128 and math.isclose(self.output.scale, 1 / 256, rel_tol=1e-3)
        self.require(standard, "its output needs the scale 1/256 and the zero point -128")

    def constant(self, index: int, dtype: str) -> np.ndarray:
        """The values of an input that has to be known when compiling."""
        tensor = self.inputs[index]
        self.require(tensor.data is not None, f"its input {tensor.name!r} is not a constant")
        self.require(tensor.dtype == dtype, f"its input {tensor.name!r} is {tensor.dtype}, not {dtype}")
        return np.asarray(tensor.data, np.int64)


@dataclass(frozen=True)
class Graph:
    input: Tensor
    output: Tensor
    operators: tuple[Operator, ...]
