"""TFLite Micro's integer arithmetic, rounding for rounding, on int64 arrays that hold 32-bit values.

Qm.n is a signed number with m integer and n fractional bits.
"""

import math
from typing import Any

import numpy as np

ONE = (1 << 31) - 1
"""The nearest that Q0.31 comes to 1."""


def nearest(value: float) -> int:
    """Rounds halves away from zero, as C does and Python does not."""
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def split_scale(scale: float) -> tuple[int, int]:
    """A Q0.31 multiplier and a left shift whose product is `scale`."""
    fraction, shift = math.frexp(scale)
    multiplier = nearest(fraction * (1 << 31))
    if multiplier > ONE:
        multiplier, shift = multiplier // 2, shift + 1
    return (0, 0) if shift < -31 else (multiplier, shift)


def multiply(a: Any, b: Any) -> Any:
    """The product, where either factor is Q0.31. Halves round up."""
    return (a * b + (1 << 30)) >> 31


def shift_right(value: Any, bits: Any) -> Any:
    """Halves round away from zero."""
    return np.sign(value) * ((np.abs(value) + ((1 << bits) >> 1)) >> bits)


def shift_left(value: Any, bits: int) -> Any:
    return np.clip(value << bits, -ONE - 1, ONE)


def rescale(value: Any, multiplier: Any, shift: Any) -> Any:
    return shift_right(multiply(value << np.maximum(shift, 0), multiplier), np.maximum(-shift, 0))


def exp_of_negative(value: np.ndarray, integer_bits: int) -> np.ndarray:
    """exp(x) in Q0.31 for x <= 0: a Taylor series within a quarter, times a factor for each higher bit."""
    quarter_bit = 29 - integer_bits
    within = (value & ((1 << quarter_bit) - 1)) - (1 << quarter_bit)
    x = shift_left(within, integer_bits) + (1 << 28)  # the series is centred on -1/8
    square = multiply(x, x)
    cubic = multiply(shift_right(multiply(square, square), 2) + multiply(square, x), nearest(2**31 / 3))
    centre = nearest(math.exp(-1 / 8) * 2**31)
    result = centre + multiply(centre, x + shift_right(cubic + square, 1))
    for bit in range(integer_bits + 2):
        factor = nearest(math.exp(-(2.0 ** (bit - 2))) * 2**31)
        result = np.where((within - value) >> (quarter_bit + bit) & 1, multiply(result, factor), result)
    return np.where(value == 0, ONE, result)


def reciprocal_of_one_plus(value: np.ndarray) -> np.ndarray:
    """1 / (1 + x) in Q0.31 for x in 0..1, by three Newton steps in Q2.29."""
    half = (value + ONE + 1) >> 1
    estimate = nearest(48 / 17 * 2**29) + multiply(half, nearest(-32 / 17 * 2**29))
    for _ in range(3):
        estimate = estimate + shift_left(multiply(estimate, (1 << 29) - multiply(half, estimate)), 2)
    return shift_left(estimate, 1)
