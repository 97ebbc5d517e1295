"""From a model's scores to its answer. templates/answer.c.j2 does the same on the chip."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from pipeline.tasks.classify.tracker import DEFAULT_EVIDENCE, Tracker
from stm32_export.frontends.answer import Answer
from stm32_export.frontends.camera.structure import structure
from stm32_export.frontends.signal.detector import Detector

_FLASH_BYTES = 160  # of model_best and model_label, without their table
_TRACKER_FLASH_BYTES = 200


class Decisions(NamedTuple):
    """The members of model_answer, with one element a sample."""

    indices: np.ndarray
    percents: np.ndarray
    sure: np.ndarray


@dataclass(frozen=True)
class ClassAnswer(Answer):
    templates = Path(__file__).parent / "templates"
    function, input_function = "model_classify", "model_classify_input"
    stream_functions, printing_functions = ("model_detect", "model_state"), ("model_best",)
    # "None of these" has seen few of the things that it stands for, so a little of it counts.
    lead_over_none: ClassVar[int] = 4

    labels: tuple[str, ...]
    threshold: int = -128  # the least int8 score that is sure; a softmax counts 256ths from -128
    none_output: bool = False  # one more output follows the classes, and means "none of these"
    blank_limit: int = 0  # a photo whose `structure` is less is never sure; 0 is off
    detector: Detector | None = None  # of a stream
    evidence: int = DEFAULT_EVIDENCE  # of a stream's tracker

    @property
    def tracker(self) -> Tracker:
        return Tracker(len(self.labels), len(self.labels) + self.none_output, self.evidence)

    @property
    def flash_bytes(self) -> int:
        table = len(self.labels) * (max(len(label.encode()) for label in self.labels) + 2)
        return _FLASH_BYTES + table + _TRACKER_FLASH_BYTES * bool(self.detector)

    @property
    def buffer_bytes(self) -> int:
        return (
            self.detector.buffer_bytes(len(self.labels)) + self.tracker.buffer_bytes if self.detector else 0
        )

    @property
    def instructions(self) -> int:
        return (
            self.detector.instructions(len(self.labels)) + self.tracker.instructions if self.detector else 0
        )

    def decide(self, scores: np.ndarray, inputs: np.ndarray | None = None) -> Decisions:
        """From rows of int8 scores. A `blank_limit` needs the int8 NHWC `inputs` that gave them."""
        classes = scores[:, : len(self.labels)].astype(np.int32)
        best = classes.max(axis=1)
        sure = best >= self.threshold
        if self.none_output:
            sure &= best + 128 > self.lead_over_none * (scores[:, len(self.labels)].astype(np.int32) + 128)
        if self.blank_limit:
            assert inputs is not None
            sure &= structure(inputs) >= self.blank_limit
        return Decisions(classes.argmax(axis=1), ((best + 128) * 100 + 128) // 256, sure)
