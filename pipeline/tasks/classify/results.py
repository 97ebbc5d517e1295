"""What a classifier adds to the stages' records."""

import builtins
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from pipeline.results.evaluate import Accuracy, Evaluated
from pipeline.results.export_tflite import ExportedTflite

ThresholdSource = Literal["setting", "validation", "default"]


class ExportedClassifier(ExportedTflite):
    threshold: float = 0.5  # the least confidence that is sure
    threshold_source: ThresholdSource = "default"
    blank_limit: int = 0


class ClassScore(BaseModel):
    label: str
    images: int
    recall: float | None
    precision: float | None
    sure: float | None = None  # the share of it that gets a sure answer


class Coverage(BaseModel):
    """What a threshold makes of the test split."""

    threshold: float
    answered: float  # the share that is sure
    accuracy: float | None  # of those


class Unknowns(BaseModel):
    """Samples of no class, of which the model should never be sure."""

    title: str
    count: int
    sure: int


class MoreScore(Accuracy):
    """The shipped model on the test split, scored in another way."""

    title: str
    count: int


class Classified(Evaluated):
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class
    per_class: list[ClassScore]
    sure: Coverage  # at the run's threshold
    coverage: Sequence[Coverage] = ()
    unknowns: Sequence[Unknowns] = ()
    more_scores: Sequence[MoreScore] = ()

    @property
    def guessing(self) -> builtins.float:
        """The test accuracy of always giving the commonest answer."""
        return max(map(sum, self.confusion)) / self.images

    @property
    def beats_guessing(self) -> bool:
        return self.shipped_score.interval[0] > self.guessing
