"""The results of `evaluate`. metrics.json holds the same."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File, Results

WHOLE_RECORDINGS = "Whole recordings"


class Accuracy(BaseModel):
    accuracy: float
    interval: tuple[float, float]  # 95%


class FileScore(Accuracy):
    bytes: int


class OnnxScore(FileScore):
    agreement: float  # with the shipped model's answers


class ClassScore(BaseModel):
    label: str
    images: int
    recall: float | None
    precision: float | None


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
    """The shipped model on the test split, scored in a way that is particular to the kind of input."""

    title: str
    count: int


class Evaluated(Results):
    stage = "evaluate"
    metrics_file: ClassVar = File("metrics.json")
    scores_file: ClassVar = File("scores.npy")
    answers_file: ClassVar = File("answers.csv")
    outcomes_file: ClassVar = File("outcomes.npz")  # `samples` and whether each was `right`, for `compare`

    shipped: str
    images: int
    float: FileScore
    ptq: FileScore
    qat: FileScore | None
    onnx: OnnxScore
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class
    per_class: list[ClassScore]
    sure: Coverage | None = None  # at the run's threshold
    coverage: Sequence[Coverage] = ()
    unknowns: Sequence[Unknowns] = ()
    more_scores: Sequence[MoreScore] = ()

    @property
    def recordings(self) -> int | None:
        """How many the test's windows were cut from, if any gave several. Those are no separate trials."""
        return next((score.count for score in self.more_scores if score.title == WHOLE_RECORDINGS), None)

    @property
    def is_small(self) -> bool:
        """Too few test samples for the accuracy to mean much: its interval can be 20 points wide."""
        return self.images < 100 or (self.recordings or self.images) < 30

    @property
    def shipped_score(self) -> FileScore:
        return getattr(self, self.shipped)
