"""model_signal.h and its C: from a window or a stream of samples to an answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stm32_export.cores import CORES
from stm32_export.frontends.front_end import Cost, FrontEnd
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.frames import Frames

_STREAM_FLASH_BYTES = 700  # model_classify, model_stream_next and model_detect


@dataclass(frozen=True)
class Signal(FrontEnd):
    rate_hz: float
    window: int  # samples
    frames: Frames
    hop_frames: int  # from one answer of a stream to the next
    detector: Detector
    classes: int

    stem = "model_signal"
    template_folders = tuple(
        Path(__file__).parents[1] / folder / "templates" for folder in ("signal", "log_mel", "window")
    )

    @property
    def hop(self) -> int:
        """In samples."""
        return self.hop_frames * self.frames.step

    @property
    def hop_ms(self) -> float:
        return 1000 * self.hop / self.rate_hz

    @property
    def functions(self) -> tuple[str, ...]:
        return ("model_classify", "model_stream_next", "model_detect")

    @property
    def scratch_bytes(self) -> int:
        return self.frames.scratch_bytes

    @property
    def buffer_bytes(self) -> int:
        """A model_stream and a model_detector."""
        stream = 12 + self.frames.size * self._sample_bytes + self._input_bytes
        detector = 12 + self.detector.smoothing * self.classes
        return -(-stream // 4) * 4 + -(-detector // 4) * 4

    @property
    def note(self) -> str:
        return "The RAM includes a stream and its detector, and not the buffer that your driver fills."

    def template_values(self) -> dict[str, Any]:
        return self.frames.template_values() | {"signal": self, "axes": self.frames.axes}

    def cost(self, core: str) -> Cost:
        frames, frame = self.frames, self.frames.cost(CORES[core].has_dsp)
        copying = 8 * frames.size * frames.channels + 60
        once = 7 * self._input_bytes + 10 * (self.detector.smoothing + 2) * self.classes
        return Cost(
            frame.flash_bytes + _STREAM_FLASH_BYTES + self.classes,
            frame.stack_bytes,
            frames.count(self.window) * frame.instructions,
            self.hop_frames * (frame.instructions + copying) + once,
        )

    @property
    def _sample_bytes(self) -> int:
        return 4 * len(self.frames.axes) or 2

    @property
    def _input_bytes(self) -> int:
        return self.frames.count(self.window) * self.frames.levels
