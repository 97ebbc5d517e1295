"""Frames as each channel's bands and four more measures. templates/profile.c.j2 does the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stm32_export.cores import Core
from stm32_export.frontends.front_end import FrontEndCost
from stm32_export.frontends.log_mel.bands import FLOOR_BITS, Bands, level_of
from stm32_export.frontends.signal.frames import Frames
from stm32_export.frontends.window.axes import AXIS_BYTES, SensorAxis, scaled

# They follow a channel's bands:
#   loudness  the variance, in the bands' steps
#   crest     how far the peaks stand above that, in the same steps
#   flatness  the 256ths of the samples that equal the highest or the lowest, as when a sensor clips or sticks
#   offset    the mean, in 128ths of the axis' span. A microphone's means nothing, and is left at the centre
MEASURES = ("loudness", "crest", "flatness", "offset")

_SIZES = (512, 256, 128, 64, 32)
_BANDS = (28, 24, 16, 12, 8)
_FEWEST_SIZES = 8  # in a window, so that their mean is steady
_RAM_BYTES = 7000  # for a stream, the model's input and the transform. With the stack, that is under 8 KiB


@dataclass(frozen=True)
class Profile(Frames):
    bands: Bands
    step: int
    axes: tuple[SensorAxis, ...] = ()

    template = "profile.c.j2"

    @classmethod
    def within_ram(cls, window: int, axes: tuple[SensorAxis, ...]) -> "Profile":
        """The most bands that a small chip has room for, from frames that overlap if there is room left."""
        choices = [
            cls(Bands(size, count, knee=1 / 16), step, axes)
            for count in _BANDS
            for size in _SIZES
            for step in (size // 2, size)
            if 4 * count <= size <= max(_SIZES[-1], window / _FEWEST_SIZES)
        ]
        return min(choices, key=lambda one: max(_RAM_BYTES, one._ram_bytes(window)))

    @property
    def size(self) -> int:
        return self.bands.size

    @property
    def levels(self) -> int:
        return self.channels * (self.bands.count + len(MEASURES))

    @property
    def scratch_bytes(self) -> int:
        return 4 * self.size

    def compute(self, samples: np.ndarray, exact: bool = True) -> np.ndarray:
        values = scaled(samples, self.axes) if self.axes else samples
        frames = sliding_window_view(values.astype(np.int16), self.size, axis=-2)[..., :: self.step, :, :]
        bands = self.bands.levels(frames) if exact else self.bands.quick_levels(frames)
        levels = np.concatenate([bands, self._measures(frames)], axis=-1)
        return levels.reshape(*levels.shape[:-2], self.levels)

    def template_values(self) -> dict[str, Any]:
        return self.bands.template_values() | {"size_bits": self._size_bits}

    def cost(self, core: Core) -> FrontEndCost:
        flash_bytes = 3600 + self.bands.table_bytes + AXIS_BYTES * len(self.axes)
        a_sample = (25 if core.has_dsp else 60) + bool(self.axes) * (45 if core.has_dsp else 110)
        a_channel = self.size * a_sample + self.bands.instructions(core) + 300
        return FrontEndCost(flash_bytes, 360 + 192 * core.has_helium, self.channels * a_channel)

    @property
    def _size_bits(self) -> int:
        return self.size.bit_length() - 1

    def _measures(self, frames: np.ndarray) -> np.ndarray:
        sums = frames.sum(axis=-1, dtype=np.int64)
        squares = np.einsum("...i,...i", frames, frames, dtype=np.int64)
        low, high = frames.min(axis=-1, keepdims=True), frames.max(axis=-1, keepdims=True)
        loudness = level_of(self.size * squares - sums**2 << FLOOR_BITS + 2 - 2 * self._size_bits)
        peaks = level_of((high.astype(np.int64) - low)[..., 0] ** 2 << FLOOR_BITS)
        at_ends = (frames == low).sum(axis=-1) + (frames == high).sum(axis=-1)
        flatness = np.minimum(255, 256 * at_ends >> self._size_bits)
        offset = 128 + (sums >> self._size_bits + 8) * bool(self.axes)
        return np.stack([loudness, peaks - loudness, flatness, offset], axis=-1).astype(np.uint8)

    def _ram_bytes(self, window: int) -> int:
        sample_bytes = 4 * len(self.axes) or 2
        return self.size * sample_bytes + 2 * self.count(window) * self.levels + self.scratch_bytes
