"""The results of `evaluate`. metrics.json holds the same."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File, Results


class Accuracy(BaseModel):
    accuracy: float
    interval: tuple[float, float]  # 95%


class FileScore(Accuracy):
    bytes: int


class OnnxScore(FileScore):
    agreement: float  # with the shipped model's answers


class Evaluated(Results):
    """A task adds its own figures."""

    stage = "evaluate"
    metrics_file: ClassVar = File("metrics.json")
    scores_file: ClassVar = File("scores.npy")
    answers_file: ClassVar = File("answers.csv")
    outcomes_file: ClassVar = File("outcomes.npz")  # `samples` and whether each was `right`, for `compare`

    measure: str = "accuracy"  # what the task counts as that: a share, of which more is better
    shipped: str
    images: int
    recordings: int | None = None  # that the test's windows were cut from, if any gave several
    groups: int | None = None  # people, machines or files in the test; the intervals count these
    remarks: Sequence[tuple[str, str]] = ()  # a title and a figure, for the command's last lines
    float: FileScore | None = None
    ptq: FileScore | None = None
    qat: FileScore | None = None
    onnx: OnnxScore | None = None

    @property
    def is_small(self) -> bool:
        """Too few test samples for the accuracy to mean much: its interval can be 20 points wide."""
        return self.images < 100 or (self.recordings or self.images) < 30

    @property
    def shipped_score(self) -> FileScore:
        return getattr(self, self.shipped)
