"""From a 32-bit sum of products to an int8 output, in the exact form and in the kernels' folded form."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation

from stm32_export.codegen.fixed_point import ONE, nearest, rescale, split_scale
from stm32_export.codegen.graph import Operator, Tensor

ACTIVATION_BOUNDS = {
    Activation.NONE: (-np.inf, np.inf),
    Activation.RELU: (0, np.inf),
    Activation.RELU6: (0, 6),
    Activation.RELU_N1_TO_1: (-1, 1),
}
LONGEST_SHIFT = 23
"""A zero point shifted left by more than this could overflow when the product is added to it."""
CYCLES_A_BYTE = 12
"""Of a whole run: what a byte less of flash for a channel's constants may cost."""


def level(value: float, tensor: Tensor) -> int:
    """The int8 level of `tensor` that is nearest to a real value."""
    steps = np.clip(np.float32(value) / np.float32(tensor.scale), -256, 256)
    return min(127, max(-128, tensor.zero_point + nearest(float(steps))))


@dataclass(frozen=True)
class Levels:
    """An output's zero point, and the range that its fused activation leaves. `struct levels` in C."""

    zero_point: int
    low: int
    high: int

    @classmethod
    def of(cls, operator: Operator) -> "Levels":
        activation = getattr(operator.options, "fusedActivationFunction", Activation.NONE)
        operator.require(activation in ACTIVATION_BOUNDS, "only a ReLU can be fused into it")
        low, high = (level(bound, operator.output) for bound in ACTIVATION_BOUNDS[activation])
        return cls(operator.output.zero_point, low, high)

    @property
    def signed(self) -> bool:
        """Whether negative sums survive the activation, so that their rounding matters."""
        return self.low < self.zero_point

    @property
    def bounds(self) -> int:
        """How many ends of the range lie inside int8's, and so need instructions of their own."""
        return (self.low > -128) + (self.high < 127)

    @property
    def finishing(self) -> dict[str, int]:
        """All that a routine needs to know of them, so that layers with other zero points can share it."""
        return {"signed": self.signed, "low": self.low, "high": self.high}

    def clamp(self, value: Any) -> Any:
        return np.clip(value + self.zero_point, self.low, self.high)


def sum_range(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest sum that each row of weights can make of int8 inputs."""
    positive, negative = weights.clip(min=0).sum(axis=1), weights.clip(max=0).sum(axis=1)
    return 127 * negative - 128 * positive, 127 * positive - 128 * negative


@dataclass(frozen=True)
class Filters:
    """A layer's weights, a row for each output channel, and what turns their sums into outputs."""

    weights: np.ndarray
    bias: np.ndarray
    """Holds the input's zero point too, so kernels multiply raw bytes and pad with the zero point."""
    multipliers: np.ndarray
    shifts: np.ndarray
    levels: Levels

    @classmethod
    def of(cls, operator: Operator, weights: np.ndarray) -> "Filters":
        source, kernel = operator.inputs[:2]
        count = len(weights)
        bias = operator.constant(2, "int32").ravel() if len(operator.inputs) > 2 else np.zeros(count, int)
        operator.require(len(bias) == count, "it does not have one bias for each channel")
        usable = len(kernel.scales) in (1, count) and np.isfinite(kernel.scales).all()
        operator.require(usable, "its weights need one scale, or one for each output channel")
        operator.require(not kernel.zero_points.any(), "its weights have a zero point other than 0")
        scales = np.broadcast_to(source.scale * kernel.scales / operator.output.scale, count)
        multipliers, shifts = np.array([split_scale(scale) for scale in scales]).T
        operator.require(shifts.max() <= 30, "its output's scale is too small for its input's")
        bias = bias - source.zero_point * weights.sum(axis=1)
        return cls(weights, bias, multipliers, shifts, Levels.of(operator))

    def output(self, channel: int, total: Any) -> Any:
        scaled = rescale(total + self.bias[channel], self.multipliers[channel], self.shifts[channel])
        return self.levels.clamp(scaled)

    def enlarged(self) -> tuple["Filters", np.ndarray]:
        """With any left shift moved into weights of 16 bits, where it folds, and each channel's factor."""
        bits = self.shifts.clip(0, 7)
        weights, bias = self.weights << bits[:, None], self.bias << bits
        return replace(self, weights=weights, bias=bias, shifts=self.shifts - bits), 1 << bits

    def folded(self) -> np.ndarray | None:
        """A `struct channel` for each filter, or None if one of them has no such form.

        Both of TFLite's roundings and the zero point fold into one SMMLAR and one shift.
        """
        if self.multipliers.min() < 0:
            return None
        least, greatest = sum_range(self.weights)
        rows = [self._fold(c, int(least[c]), int(greatest[c])) for c in range(len(self.weights))]
        return None if None in rows else np.array(rows)

    def with_usual_offsets(self, folded: np.ndarray) -> np.ndarray | None:
        """The same channels with offsets that follow from their shifts, or None if one has no such form."""
        usual = folded.copy()
        (least, greatest), zero_point = sum_range(self.weights), self.levels.zero_point
        unusual = folded[:, 2] != (2 * zero_point + 1) << folded[:, 3] >> 1
        for c in np.flatnonzero(unusual | (np.abs(folded[:, 0]) >= 1 << 26)).tolist():
            # A dead channel's one level is a bias of 2^24, scaled so far down that no sum moves it by a half.
            level = int(self.output(c, least[c]))
            steps, largest = level - zero_point, max(-least[c], greatest[c])
            if level != self.output(c, greatest[c]) or abs(steps) * largest >= 1 << 22:
                return None
            usual[c] = 1 << 25, steps << 22, (2 * zero_point + 1) << 14, 15
        return usual

    def records(self, folded: np.ndarray, cycles: float) -> tuple[np.ndarray, bool]:
        """A struct for each channel, and whether it is a `short_channel`, which costs each so many cycles."""
        usual = self.with_usual_offsets(folded) if cycles <= 8 * CYCLES_A_BYTE else None
        if usual is None:
            return folded.astype(np.int32), False
        return np.stack([32 * usual[:, 0] + usual[:, 3], usual[:, 1]], axis=1).astype(np.int32), True

    def _fold(self, channel: int, least: int, greatest: int) -> tuple[int, int, int, int] | None:
        bias, right = int(self.bias[channel]), -int(self.shifts[channel])
        can_double = max(abs(bias + least), abs(bias + greatest)) < 1 << 30
        if can_double and self.levels.signed <= right <= LONGEST_SHIFT:
            offset = (self.levels.zero_point << right) + (1 << right >> 1)
            return 2 * bias, int(self.multipliers[channel]), offset, right

        # A channel that died in training has a huge bias and a tiny scale, and gives one level or two.
        first, last = self.output(channel, least), self.output(channel, greatest)
        if first == last and greatest - least < 1 << 30:
            return 0, 0, 2 * first + 1, 1
        if last == first + 1 and greatest - least < (1 << LONGEST_SHIFT) - 1:
            sums = range(least, greatest + 1)
            step = sums[bisect_left(sums, last, key=lambda total: self.output(channel, total))]
            return -2 * step, ONE, last << LONGEST_SHIFT, LONGEST_SHIFT
        return None
