"""The results of `evaluate`. metrics.json holds the same."""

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


class ClassScore(BaseModel):
    label: str
    images: int
    recall: float | None
    precision: float | None


class Evaluated(Results):
    stage = "evaluate"
    metrics_file: ClassVar = File("metrics.json")
    scores_file: ClassVar = File("scores.npy")

    shipped: str
    images: int
    float: FileScore
    ptq: FileScore
    qat: FileScore | None
    onnx: OnnxScore
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class
    per_class: list[ClassScore]

    @property
    def shipped_score(self) -> FileScore:
        return getattr(self, self.shipped)
