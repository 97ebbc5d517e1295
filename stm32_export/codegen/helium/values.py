"""Layers with no weights: sums, products, tables, poolings and reductions."""

import math
from dataclasses import dataclass
from typing import Any

from stm32_export.codegen.fixed_point import split_scale
from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.helium.scales import narrowing_instructions
from stm32_export.codegen.kernel import Cost, Helium, Routine
from stm32_export.codegen.requantization import Levels
from stm32_export.codegen.window import Window

LEAST_CHANNELS = 3
"""With fewer, most of a vector would be empty."""
MOST_AVERAGED = 2047
"""Up to this many values, a multiplication divides their sum exactly."""
MOST_NARROW = 256
"""So many bytes add up within 16 bits."""


def add(operator: Operator, a: Tensor, b: Tensor, signs: tuple[int, int], scaling: tuple[int, int]) -> Helium:
    """`a` has the larger scale. `scaling` is the multiplier and the shift from their sum to the output."""
    levels, result = Levels.of(operator), operator.output
    b_scaling, masked = split_scale(b.scale / (2 * a.scale)), bool(result.row_bytes % 8)
    parameters = {
        "zero_points": (a.zero_point, b.zero_point),
        "signs": signs,
        "b_scaling": b_scaling,
        "scaling": scaling,
        "levels": levels,
        "masked": masked,
    }
    turn = 18 + 6 * bool(b_scaling[1]) + 4 * levels.signed + narrowing_instructions(levels) + 4 * masked
    turn -= bool(levels.zero_point)
    fields = {"row_bytes": result.row_bytes, "sum": Routine("helium_sum", parameters, 4 * turn + 70)}
    instructions = turn * math.ceil(result.size / 8) + 20
    return Helium("helium_add", fields, Cost(instructions, 60, 1.6 * instructions))


def broadcast(fields: dict[str, Any]) -> Helium | None:
    """From the members of `struct broadcast`."""
    *outer, count = fields["counts"]
    if count < LEAST_CHANNELS:
        return None
    shared = ("counts", "a_strides", "b_strides", "terms")
    parameters = {"product": False, "rectified": False, "count": count}
    parameters |= {"strides": (fields["a_strides"][3], fields["b_strides"][3])}
    parameters |= {name: value for name, value in fields.items() if name not in shared}
    levels, rectified = fields["levels"], parameters["rectified"]
    turn = 7 + 3 * rectified + (2 + 2 * levels.signed) * (1 + rectified) + narrowing_instructions(levels) - 2
    own = {name: fields[name] for name in shared if name in fields}
    own["combine"] = Routine("helium_combine", parameters, 4 * turn + 50)
    instructions = math.prod(outer) * (turn * math.ceil(count / 4) + 17)
    return Helium("helium_broadcast", own, Cost(instructions, 130, 1.7 * instructions))


def lookup(fields: dict[str, Any], size: int, channels: int) -> Helium:
    instructions = 4 * math.ceil(size / 16) if channels == 1 else 6 * math.ceil(size / 8)
    return Helium("helium_lookup", fields, Cost(instructions + 10, 80, instructions + size + 20))


@dataclass(frozen=True)
class Pooling:
    """The shape of helium_reduce.s.j2, which makes each of a row of pixels from a rectangle of pixels."""

    kind: str
    """MAXIMUM, AVERAGE, or MEAN, which rescales."""
    channels: int
    row_bytes: int
    pixels: int
    step: int
    """Bytes from one rectangle to the next."""
    unrolled: int
    """Columns in a turn of the innermost loop."""
    wide: bool
    """Whether sums need 32 bits."""
    levels: Levels
    mean: tuple[int, int, int] = (0, 0, 0)
    """What is added to the sum, its multiplier, and its shift."""

    @property
    def lanes(self) -> int:
        return 16 if self.kind == "MAXIMUM" else 8

    def routine(self) -> Routine:
        code_bytes = 4 * (self.unrolled * self._read_instructions + self._finish_instructions) + 110
        return Routine("helium_reduce", {"shape": self}, code_bytes)

    def cost(self, calls: int, rows: float, columns: float) -> Cost:
        row = columns * (self._read_instructions + 1 / self.unrolled) + 5
        pixel = math.ceil(self.channels / self.lanes) * (rows * row + self._finish_instructions) + 5
        instructions = calls * (self.pixels * pixel + 30)
        return Cost(instructions, 160, 1.4 * instructions)

    @property
    def _read_instructions(self) -> int:
        return (5 if self.wide else 2) + (self.channels > 127) + bool(self.channels % self.lanes)

    @property
    def _finish_instructions(self) -> int:
        scaling = {"MAXIMUM": 2 * self.levels.bounds, "AVERAGE": 8, "MEAN": 20}[self.kind]
        return scaling + 7 + 2 * bool(self.channels % self.lanes)


def _unrolled(columns: int) -> int:
    return max(factor for factor in range(1, 9) if columns % factor == 0)


def pool(window: Window, maximum: bool, levels: Levels) -> Helium | None:
    x, channels = window.x, window.in_channels
    if channels < LEAST_CHANNELS or (window.taps > MOST_AVERAGED and not maximum):
        return None
    alike = bool(x.inside.all())  # if padding cuts some rectangles short, each pixel is a call
    shape = Pooling(
        "MAXIMUM" if maximum else "AVERAGE",
        channels,
        row_bytes=x.input * channels,
        pixels=x.output if alike else 1,
        step=x.stride * channels,
        unrolled=_unrolled(x.taps) if alike else 1,
        wide=not maximum and window.taps > MOST_NARROW,
        levels=Levels(0, levels.low, levels.high),
    )
    fields = {"window": window, "pixels": shape.pixels, "reduce": shape.routine()}
    cost = shape.cost(window.pixels // shape.pixels, window.y.taps_inside.mean(), x.taps_inside.mean())
    return Helium("helium_pool", fields, cost)


def reduce(runs: tuple[int, ...], levels: Levels, mean: tuple[int, int, int] | None) -> Helium | None:
    """The mean or else the maximum over one run of axes, as a pooling of one row."""
    _, outer, pixels, columns, channels = runs
    if outer > 1 or channels < LEAST_CHANNELS:
        return None
    shape = Pooling(
        "MEAN" if mean else "MAXIMUM",
        channels,
        row_bytes=0,
        pixels=pixels,
        step=columns * channels,
        unrolled=_unrolled(columns),
        wide=bool(mean) and columns > MOST_NARROW,
        levels=levels,
        mean=mean or (0, 0, 0),
    )
    fields = {"columns": columns, "reduce": shape.routine()}
    return Helium("helium_reduce", fields, shape.cost(1, 1, columns))
