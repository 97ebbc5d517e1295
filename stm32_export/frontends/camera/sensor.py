"""A camera's frames. The config imports this module, so it imports nothing slow."""

from dataclasses import dataclass
from typing import NamedTuple

MAX_SIDE = 4096  # of a frame, so that the sum of an area fits 32 bits


class Format(NamedTuple):
    pixel_bytes: int
    instructions: int  # for each pixel that is read, on a Cortex-M4


# In the order of model_format.
FORMATS = {
    "rgb565_le": Format(2, 24),
    "rgb565_be": Format(2, 24),
    "rgb888": Format(3, 14),
    "bgr888": Format(3, 14),
    "yuyv": Format(2, 42),
    "uyvy": Format(2, 42),
    "gray8": Format(1, 12),
}


@dataclass(frozen=True)
class Sensor:
    size: tuple[int, int]  # height, width
    format: str  # a key of FORMATS
    feed: str = "frame"  # or rows

    @property
    def row_bytes(self) -> int:
        return self.size[1] * FORMATS[self.format].pixel_bytes
