"""The front end for photos: from a camera's frame to the model's input."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stm32_export.cores import CORES
from stm32_export.fit import kib
from stm32_export.frontends.camera.resizing import (
    CROP_BITS,
    WHOLE,
    Crop,
    Layout,
    Size,
    crop_edges,
    crop_of,
    lay_out,
)
from stm32_export.frontends.camera.sensor import FORMATS, MAX_SIDE, Sensor
from stm32_export.frontends.front_end import FrontEnd, FrontEndCost

_ROW_BUFFERS = 2  # DMA fills one while the other is read
_ROWS_STATE_BYTES = 56  # model_rows without its sums


@dataclass(frozen=True)
class Camera(FrontEnd):
    """Its C takes any frame. With a `sensor`, that one's frames are counted and tested."""

    shape: tuple[int, int, int]  # of the model's input
    resize: str  # crop, pad or stretch
    sensor: Sensor | None = None
    crop: Crop = WHOLE  # it comes before the resizing

    stem = "model_camera"
    template_folders = (Path(__file__).parent / "templates",)

    @property
    def window(self) -> tuple[int, int]:
        """The part of the sensor's frame that is read, to within a pixel."""
        assert self.sensor
        (height, width), proportion = crop_of(self.sensor.size, self.crop).size, self.shape[0] / self.shape[1]
        if self.resize != "crop":
            return height, width
        return min(height, math.ceil(width * proportion)), min(width, math.ceil(height / proportion))

    def lay_out(self, photo: Size, sensed: bool = False) -> Layout:
        """With `sensed`, the photo first fills the sensor's window, and so takes its proportions."""
        layout = lay_out(photo, self.shape[:2], self.resize, self.crop)
        if not (sensed and self.sensor and self.resize == "pad"):
            return layout
        source = lay_out(photo, self.window, "crop", self.crop).source
        return Layout(source, lay_out(self.window, self.shape[:2], "pad").target)

    def template_values(self) -> dict[str, Any]:
        return {
            "crop": None if self.crop == WHOLE else self.crop,
            "crop_edges": crop_edges(self.crop),
            "crop_bits": CROP_BITS,
            "resize": self.resize,
            "gray": self.shape[2] == 1,
            "sensor": self.sensor,
            "formats": [name.upper() for name in FORMATS],
            "max_side": MAX_SIDE,
        }

    def cost(self, core: str) -> FrontEndCost:
        if not self.sensor:
            return FrontEndCost(0, 0, 0)
        (rows, columns), (_, width, channels) = self.window, self.shape
        # Fitted to QEMU's counts with both compilers: for each pixel, each row's column, and each value.
        luma_alone = channels == 1 and self.sensor.format in ("yuyv", "uyvy")
        a_pixel = FORMATS["gray8" if luma_alone else self.sensor.format].instructions
        if CORES[core].has_helium:  # four columns at a time, for as many pixels as the widest of them has
            four = math.ceil(columns / width) * (1.5 * a_pixel + 10) + 60 + 15 * channels
            return FrontEndCost(7000, stack_bytes=832, instructions=round(rows * math.ceil(width / 4) * four))
        instructions = rows * columns * a_pixel
        instructions += rows * width * (30 + 7 * channels) + math.prod(self.shape) * 26
        if not CORES[core].has_dsp:  # it has few registers, and divides in software
            instructions = 2 * instructions + 200 * math.prod(self.shape)
        return FrontEndCost(flash_bytes=7000, stack_bytes=640, instructions=instructions)

    @property
    def functions(self) -> tuple[str, ...]:
        if not self.sensor:
            return ()
        if self.sensor.feed == "rows":
            return "model_begin_rows", "model_load_rows", self.answer.input_function
        return (self.answer.function,)

    @property
    def buffer_bytes(self) -> int:
        if not self.sensor:
            pixels = 0
        elif self.sensor.feed == "rows":
            pixels = _ROW_BUFFERS * self.sensor.row_bytes + _ROWS_STATE_BYTES + 4 * math.prod(self.shape[1:])
        else:
            pixels = self.sensor.size[0] * self.sensor.row_bytes
        return pixels + self.answer.buffer_bytes

    @property
    def takes_raw_samples(self) -> bool:
        return self.sensor is not None

    @property
    def note(self) -> str:
        if not self.sensor:
            return (
                "The cost leaves out the camera: its buffer, which is 150 KiB for a whole 320x240 RGB565 "
                "frame, and the code and time to convert it. Set target.camera to count them."
            )
        height, width = self.sensor.size
        held = "two rows" if self.sensor.feed == "rows" else "a whole frame"
        return (
            f"The cost counts the {width}x{height} {self.sensor.format} camera: "
            f"its conversion, and {kib(self.buffer_bytes)} of RAM to take {held}."
        )
