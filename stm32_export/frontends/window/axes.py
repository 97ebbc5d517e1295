"""A sensor's float values as 16-bit integers. templates/axes.c.j2 does the same in integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FULL_SCALE = 32767
AXIS_BYTES = 12  # in the C's table

_FIXED_LIMIT = 2**30 - 1


@dataclass(frozen=True)
class SensorAxis:
    name: str
    unit: str = ""  # empty if the logs do not say
    centre: float = 0.0
    span: float = 1.0  # from the centre to full scale, where values saturate

    @property
    def exponent(self) -> int:
        """A value times two to this is in fixed point, where the axis' whole range takes 29 bits."""
        return 29 - math.frexp(abs(self.centre) + self.span)[1]

    @property
    def offset(self) -> int:
        return round(math.ldexp(self.centre, self.exponent))

    @property
    def multiplier(self) -> int:
        """In Q32. A span too narrow for it is narrower than a float can tell apart."""
        return min(2**31 - 1, round(math.ldexp(FULL_SCALE / self.span, 32 - self.exponent)))


def scaled(samples: np.ndarray, axes: Sequence[SensorAxis]) -> np.ndarray:
    """Float32 samples, with the axes last. What is not a number counts as the centre."""
    exponents, offsets, multipliers = np.array([(a.exponent, a.offset, a.multiplier) for a in axes]).T
    fixed = (samples.astype(np.float32) * 2.0**exponents).clip(-_FIXED_LIMIT, _FIXED_LIMIT)
    centred = np.where(np.isnan(fixed), offsets, fixed).astype(np.int64) - offsets
    return (centred * multipliers >> 32).clip(-FULL_SCALE, FULL_SCALE)
