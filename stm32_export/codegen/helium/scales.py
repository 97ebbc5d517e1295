"""How Helium turns four sums into levels: TFLite's own steps, a lane for each channel."""

from dataclasses import dataclass

import numpy as np

from stm32_export.codegen.requantization import Filters, Levels


def words(*parts: np.ndarray) -> np.ndarray:
    """The bytes of the parts side by side, a record after the other. Each part has a row for each record."""
    rows = [np.ascontiguousarray(part).reshape(len(part), -1).view(np.uint8) for part in parts]
    return np.hstack(rows).view("<u4")


def lane_constants(filters: Filters, channels: np.ndarray) -> np.ndarray:
    """A record for each row of four channels: their right shifts, biases, multipliers and any left shifts."""
    shifts = filters.shifts[channels].astype(np.int8)
    parts = [
        shifts.clip(max=0),
        *(part[channels].astype("<i4") for part in (filters.bias, filters.multipliers)),
    ]
    return words(*parts, *([shifts.clip(min=0)] if Scaling.of(filters).enlarges else []))


@dataclass(frozen=True)
class Scaling:
    """Which steps a layer needs. The macros of helium.s.j2 read it."""

    levels: Levels
    enlarges: bool
    """Whether a channel has a left shift."""
    always_shifts: bool
    """Whether every channel has a right shift. One that has none must not round a second time."""

    @classmethod
    def of(cls, filters: Filters) -> "Scaling":
        shifts = filters.shifts[filters.multipliers != 0]
        return cls(filters.levels, bool((shifts > 0).any()), bool((shifts < 0).all()))

    @property
    def record_bytes(self) -> int:
        return 36 + 4 * self.enlarges

    def instructions(self, vectors: int) -> int:
        """From sums to levels of 32 bits, for so many vectors of the same four channels."""
        rounding = self.levels.signed * (3 - self.always_shifts)
        return 3 + self.enlarges + vectors * (3 + self.enlarges + rounding)


def narrowing_instructions(levels: Levels) -> int:
    """From two vectors of 32 bits to their bytes."""
    return 3 + 2 * bool(levels.zero_point) + 2 * levels.bounds
