"""Frames as the levels of their bands: mels for sound, and each axis' spectrum for vibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stm32_export.cores import Core
from stm32_export.frontends.front_end import FrontEndCost
from stm32_export.frontends.log_mel.bands import Bands
from stm32_export.frontends.signal.frames import Frames
from stm32_export.frontends.window.axes import AXIS_BYTES, SensorAxis, scaled


@dataclass(frozen=True)
class Spectrogram(Frames):
    bands: Bands
    step: int
    axes: tuple[SensorAxis, ...] = ()

    @property
    def template(self) -> str:
        return "spectrum.c.j2" if self.axes else "log_mel.c.j2"

    @property
    def size(self) -> int:
        return self.bands.size

    @property
    def levels(self) -> int:
        return self.channels * self.bands.count

    @property
    def scratch_bytes(self) -> int:
        return 4 * self.size

    def compute(self, samples: np.ndarray, exact: bool = True) -> np.ndarray:
        if self.axes:
            samples = scaled(samples, self.axes).astype(np.int16)
        frames = sliding_window_view(samples, self.size, axis=-2)[..., :: self.step, :, :]
        levels = self.bands.levels(frames) if exact else self.bands.quick_levels(frames)
        return levels.reshape(*levels.shape[:-2], self.levels)

    def template_values(self) -> dict[str, Any]:
        return self.bands.template_values()

    def cost(self, core: Core) -> FrontEndCost:
        flash_bytes = 3000 + self.bands.table_bytes + AXIS_BYTES * len(self.axes)
        scaling = len(self.axes) * self.size * (45 if core.has_dsp else 110)
        return FrontEndCost(
            flash_bytes, 320 + 192 * core.has_helium, scaling + self.channels * self.bands.instructions(core)
        )
