"""What finding objects adds to the stages' records."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.plan import Plan
from pipeline.tasks.find.answer import Finder, finder_for


class ExportedFinder(ExportedTflite):
    thresholds: list[float]  # each class's least confidence
    spacings: list[int]  # as `Finder` has them

    def finder(self, plan: Plan) -> Finder:
        return finder_for(plan.classes, plan.size, self.thresholds, self.spacings)


class ObjectScore(BaseModel):
    """Of one class, or of all together."""

    label: str
    objects: int
    points: int
    precision: float | None
    recall: float | None
    f1: float | None
    count_error: float  # the mean distance of a photo's count from the true one


class Gap(BaseModel):
    """A confident point that no box of its class holds."""

    split: str
    row: int
    file: str
    label: str
    x: int  # in pixels of the upright photo
    y: int
    confidence: float
    annotated_as: str  # the class of a box that does hold it, if there is one


class Found(Evaluated):
    gaps_file: ClassVar = File("gaps.csv")

    measure: str = "F1"
    overall: ObjectScore
    per_class: list[ObjectScore]
    gap_count: int
    gaps: Sequence[Gap]  # the surest few
    negatives: int = 0  # held-out photos of data.negatives
    points_on_negatives: int = 0
