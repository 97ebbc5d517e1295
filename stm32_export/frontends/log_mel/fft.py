"""The integer FFT of templates/fft.c.j2, step for step, and its tables.

A frame of n real samples is transformed as n / 2 complex ones. Values have 32 bits and turns 16, and a
full-scale sine comes out as 2**26 at any n: quiet sound keeps its precision with no scaling by frame.
"""

from functools import cache

import numpy as np

FULL_SCALE_BITS = 26


@cache
def hann(size: int) -> np.ndarray:
    """Periodic and as long as the FFT, so that a microphone's offset reaches bins 0 and 1 alone."""
    return np.rint(32767 * np.sin(np.pi * np.arange(size) / size) ** 2).astype(np.int64)


@cache
def turns(size: int) -> np.ndarray:
    """Rows of the cosines and the sines of three quarters of a circle."""
    angles = 2 * np.pi * np.arange(size * 3 // 4) / size
    return np.rint(32767 * np.stack([np.cos(angles), np.sin(angles)])).astype(np.int64)


@cache
def bit_reversed(size: int) -> np.ndarray:
    bits = size.bit_length() - 2
    return np.array([int(f"{index:0{bits}b}"[::-1], 2) for index in range(size // 2)])


def first_quarter(size: int) -> int:
    """The length of the transforms that the first radix-4 pass joins: 2 after a radix-2 pass, or else 1."""
    return 1 + size.bit_length() % 2


def input_shift(size: int) -> int:
    """Of a sample times the window. Each radix-4 pass halves too."""
    bits = size.bit_length() - 1
    return 28 + bits - (bits - 1) // 2 - FULL_SCALE_BITS


def power_spectrum(frames: np.ndarray) -> np.ndarray:
    """Of rows of 16-bit samples, as int64, for the bins under half the rate. Bin 0 means nothing."""
    count, size = frames.shape
    # With the frames along the last axis, every step below works on long runs of memory.
    windowed = np.ascontiguousarray(frames.T) * hann(size)[:, None] >> input_shift(size)
    z = windowed.reshape(-1, 2, count)[bit_reversed(size)].swapaxes(0, 1)
    quarter = first_quarter(size)
    if quarter == 2:
        z = np.stack([z[:, ::2] + z[:, 1::2], z[:, ::2] - z[:, 1::2]], axis=2)
    while quarter < size // 2:
        a, b, c, d = np.moveaxis(z.reshape(2, -1, 4, quarter, count), 2, 0)
        turn = np.arange(quarter) * (size // 4 // quarter)
        a, b, c, d = a >> 1, _turned(b, 2 * turn, size), _turned(c, turn, size), _turned(d, 3 * turn, size)
        even, odd, across = a + b, a - b, _times_minus_i(c - d)
        z = np.stack([even + (c + d), odd + across, even - (c + d), odd - across], axis=2)
        quarter *= 4

    z = z.reshape(2, -1, count)
    bins = np.arange(1, size // 4 + 1)
    low, high = z[:, bins], z[:, -bins] * np.array([1, -1])[:, None, None]
    even, odd = low + high >> 1, _turned(_times_minus_i(low - high), bins, size)
    z[:, bins], z[:, -bins] = even + odd, even - odd
    return (z[0] ** 2 + z[1] ** 2).T


def _turned(z: np.ndarray, turn: np.ndarray, size: int) -> np.ndarray:
    """Half of `z`, turned clockwise."""
    cos, sin = turns(size)[:, turn, None]
    return np.stack([(z[0] * cos >> 16) + (z[1] * sin >> 16), (z[1] * cos >> 16) - (z[0] * sin >> 16)])


def _times_minus_i(z: np.ndarray) -> np.ndarray:
    return np.stack([z[1], -z[0]])
