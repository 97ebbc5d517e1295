"""Motion as it is: a frame is one sample, with a level for each axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stm32_export.cores import Core
from stm32_export.frontends.front_end import FrontEndCost
from stm32_export.frontends.signal.frames import Frames
from stm32_export.frontends.window.axes import AXIS_BYTES, SensorAxis, scaled

_COMPRESSION = 8  # the slope at full scale is about this many times less than at the centre
_CURVE = np.rint(127 * 256 * np.arcsinh(np.linspace(0, _COMPRESSION, 65)) / np.arcsinh(_COMPRESSION)).astype(
    int
)


@dataclass(frozen=True)
class Scaled(Frames):
    axes: tuple[SensorAxis, ...]

    template = "window.c.j2"
    size = step = 1

    @property
    def levels(self) -> int:
        return len(self.axes)

    def compute(self, samples: np.ndarray, exact: bool = True) -> np.ndarray:
        values = scaled(samples, self.axes)
        knots, rest = np.divmod(np.abs(values), 512)
        levels = _CURVE[knots] + (np.diff(_CURVE)[knots] * rest >> 9) + 128 >> 8
        return (128 + np.sign(values) * levels).astype(np.uint8)

    def template_values(self) -> dict[str, Any]:
        return {"curve": _CURVE}

    def cost(self, core: Core) -> FrontEndCost:
        flash_bytes = 500 + 2 * len(_CURVE) + AXIS_BYTES * len(self.axes)
        return FrontEndCost(flash_bytes, 160, 20 + len(self.axes) * (70 if core.has_dsp else 150))
