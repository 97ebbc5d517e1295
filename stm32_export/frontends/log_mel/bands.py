"""Triangular bands over a spectrum, and their levels in decibels. templates/bands.c.j2 does the same."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stm32_export.cores import Core
from stm32_export.frontends.log_mel import fft

LEVELS_AN_OCTAVE = 8  # of power
LEVEL_DB = 10 * math.log10(2) / LEVELS_AN_OCTAVE  # 0.376, so that a byte spans 96 dB

_TOP = 0.95  # of half the rate: above it, resamplers and codecs differ
_WEIGHT_BITS = 8
FLOOR_BITS = 2 * fft.FULL_SCALE_BITS + _WEIGHT_BITS + 1 - 256 // LEVELS_AN_OCTAVE
_MANTISSA_BITS = 6
_MANTISSAS = 1 + (np.arange(2**_MANTISSA_BITS) + 0.5) / 2**_MANTISSA_BITS
_MANTISSA_LEVELS = np.rint(LEVELS_AN_OCTAVE * np.log2(_MANTISSAS)).astype(np.int64)
_FRAMES_AT_ONCE = 256  # they stay in the processor's cache


def level_of(energies: np.ndarray) -> np.ndarray:
    """The logarithm of int64 energies, as uint8."""
    # Above the floor there are under 53 bits, so the conversion to a float rounds nothing.
    fractions, octaves = np.frexp(energies >> FLOOR_BITS - _MANTISSA_BITS)
    mantissas = (fractions * 2 ** (_MANTISSA_BITS + 1)).astype(int) % 2**_MANTISSA_BITS
    levels = (octaves - _MANTISSA_BITS - 1) * LEVELS_AN_OCTAVE + _MANTISSA_LEVELS[mantissas]
    return levels.clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Bands:
    size: int  # samples in a frame: a power of two, 32 or more
    count: int
    knee: float  # a share of the rate. Bands are even below it and widen above: for mels it is 700 Hz

    @cached_property
    def edges(self) -> np.ndarray:
        """Band i rises from bin edges[i], peaks at the next and is gone at the one after."""
        knee, top = self.knee * self.size, int(_TOP * self.size / 2)
        edges = [1]
        for left in range(self.count + 1, 0, -1):
            even_step = ((top + knee) / (edges[-1] + knee)) ** (1 / left)
            edges.append(max(edges[-1] + 1, round((edges[-1] + knee) * even_step - knee)))
        assert edges[-1] == top, "more bands than bins"
        return np.array(edges)

    @cached_property
    def rises(self) -> np.ndarray:
        """Each bin's weight, in 256ths, in the band that rises there. The band that falls has the rest."""
        shares = np.interp(np.arange(self.edges[-1]), self.edges, np.arange(len(self.edges))) % 1
        return (shares * 2**_WEIGHT_BITS).astype(np.int64)

    def levels(self, frames: np.ndarray) -> np.ndarray:
        """The C's bytes plus 128, for frames of 16-bit samples along the last axis."""
        rows = frames.reshape(-1, self.size)
        parts = np.split(rows, range(_FRAMES_AT_ONCE, len(rows), _FRAMES_AT_ONCE))
        energies = np.concatenate([self._energies(fft.power_spectrum(part)) for part in parts])
        return level_of(energies).reshape(*frames.shape[:-1], self.count)

    def quick_levels(self, frames: np.ndarray) -> np.ndarray:
        """`levels` in float32, for training: several times faster, and within a level nearly everywhere."""
        from scipy.fft import rfft  # twice as fast as NumPy's, but slow to import

        gain = 2 ** (fft.FULL_SCALE_BITS - 28 - FLOOR_BITS / 2) / self.size
        magnitudes = np.abs(rfft(frames * (fft.hann(self.size) * gain).astype(np.float32)))
        energies = np.square(magnitudes, out=magnitudes) @ self._weights
        return np.rint(LEVELS_AN_OCTAVE * np.log2(energies.clip(1))).clip(0, 255).astype(np.uint8)

    def template_values(self) -> dict[str, Any]:
        cos, sin = fft.turns(self.size) % 2**16
        return {
            "hann": fft.hann(self.size),
            "turns": [f"{turn:#010x}" for turn in cos | sin << 16],
            "bit_reversed": fft.bit_reversed(self.size),
            "first_quarter": fft.first_quarter(self.size),
            "input_shift": fft.input_shift(self.size),
            "edges": self.edges,
            "rises": self.rises,
            "floor_bits": FLOOR_BITS,
            "mantissa_levels": _MANTISSA_LEVELS,
        }

    @property
    def table_bytes(self) -> int:
        return self.size * 13 // 2 + 2 * len(self.edges) + len(_MANTISSA_LEVELS)

    def instructions(self, core: Core) -> int:
        """For one frame, a little more than either compiler takes."""
        passes = self.size.bit_length() / 2
        a_sample = 26 + 11 * passes if core.has_dsp else 85 + 27 * passes
        if core.has_helium:
            a_sample = 14 + 2.5 * passes
        return round(self.size * a_sample + 70 * self.count)

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._energies(np.eye(self.size // 2 + 1)).astype(np.float32)

    def _energies(self, powers: np.ndarray) -> np.ndarray:
        powers, starts = powers[..., : self.edges[-1]], self.edges[:-1]
        rising = np.add.reduceat(powers * self.rises, starts, axis=-1)
        falling = np.add.reduceat(powers, starts, axis=-1) * 2**_WEIGHT_BITS - rising
        return rising[..., :-1] + falling[..., 1:]
