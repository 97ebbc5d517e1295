"""model_signal.h and its C: from a window or a stream of samples to the model's input."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stm32_export.cores import CORES
from stm32_export.frontends.front_end import FrontEnd, FrontEndCost
from stm32_export.frontends.signal.frames import Frames

_STREAM_FLASH_BYTES = 760  # model_load_window, model_stream_next, and the code of an answer to a stream


@dataclass(frozen=True)
class Signal(FrontEnd):
    rate_hz: float
    window: int  # samples
    frames: Frames
    hop_frames: int  # from one answer of a stream to the next
    slides: bool = False  # the model computes only what a hop brings, and a whole sample is streamed too

    stem = "model_signal"
    template_folders = tuple(
        Path(__file__).parents[1] / folder / "templates"
        for folder in ("signal", "log_mel", "profile", "window")
    )

    @property
    def hop(self) -> int:
        """In samples."""
        return self.hop_frames * self.frames.step

    @property
    def hop_ms(self) -> float:
        return 1000 * self.hop / self.rate_hz

    @property
    def rest(self) -> int:
        """The samples of a hop that are in no window."""
        frames, count = self.frames, self.frames.count(self.window)
        return self.hop - frames.size - (count - 1) * frames.step if self.skips else 0

    @property
    def skips(self) -> bool:
        """Whether a hop is longer than the window, so that each window starts afresh."""
        return self.hop_frames > self.frames.count(self.window)

    @property
    def rest_ms(self) -> float:
        return 1000 * self.rest / self.rate_hz

    @property
    def slide_steps(self) -> int:
        return self.hop_frames * self.slides

    @property
    def runs_a_sample(self) -> int:
        return -(-self.frames.count(self.window) // self.hop_frames) if self.slides else 1

    @property
    def functions(self) -> tuple[str, ...]:
        return (self.answer.function, "model_stream_next", *self.answer.stream_functions)

    @property
    def scratch_bytes(self) -> int:
        return self.frames.scratch_bytes

    @property
    def buffer_bytes(self) -> int:
        """A model_stream, and what the answer remembers of it."""
        stream = 12 + self.frames.size * self._sample_bytes + self._ring_bytes
        return -(-stream // 4) * 4 + self.answer.buffer_bytes

    @property
    def note(self) -> str:
        return "The RAM includes a stream and its detector, and not the buffer that your driver fills."

    def template_values(self) -> dict[str, Any]:
        return self.frames.template_values() | {"signal": self, "axes": self.frames.axes}

    def cost(self, core: str) -> FrontEndCost:
        frames, frame = self.frames, self.frames.cost(CORES[core])
        a_sample, a_byte = (1, 1) if CORES[core].has_helium else (8, 7)  # instructions to copy one
        copying = a_sample * frames.size * frames.channels + 60
        return FrontEndCost(
            frame.flash_bytes + _STREAM_FLASH_BYTES,
            frame.stack_bytes,
            frames.count(self.window) * (frame.instructions + copying * self.slides),
            min(self.hop_frames, frames.count(self.window)) * (frame.instructions + copying)
            + a_byte * self._ring_bytes,
        )

    @property
    def _sample_bytes(self) -> int:
        return 4 * len(self.frames.axes) or 2

    @property
    def _ring_bytes(self) -> int:
        """The tails of a model that slides take its place, and count as the model's."""
        return 0 if self.slides else self.frames.count(self.window) * self.frames.levels
