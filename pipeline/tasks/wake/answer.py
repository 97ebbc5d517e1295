"""From a stream's scores to the events of a wake word, in C."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from stm32_export.frontends.answer import Answer
from stm32_export.frontends.signal.detector import Detector

_FLASH_BYTES = 400  # of its functions, without the labels


@dataclass(frozen=True)
class WakeAnswer(Answer):
    templates = Path(__file__).parent / "templates"
    function = "model_stream_next"  # the self-test streams its samples, as the application will
    stream_functions, printing_functions = ("model_detect", "model_classify"), ("model_best",)
    none_output: ClassVar[bool] = False  # the threshold alone decides, so the output of no word is not read

    labels: tuple[str, ...]
    detector: Detector

    @property
    def threshold(self) -> int:
        """The least int8 score that reaches the detector's percent."""
        return -(-self.detector.percent * 256 // 100) - 128

    @property
    def flash_bytes(self) -> int:
        return _FLASH_BYTES + len(self.labels) * (max(len(label.encode()) for label in self.labels) + 2)

    @property
    def buffer_bytes(self) -> int:
        return self.detector.buffer_bytes(len(self.labels))

    @property
    def instructions(self) -> int:
        return self.detector.instructions(len(self.labels))
