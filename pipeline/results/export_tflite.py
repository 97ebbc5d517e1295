"""The results of `export-tflite`."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pipeline.config.input import Stream
from pipeline.results.base import File, Results
from pipeline.runs.plan import Plan

if TYPE_CHECKING:
    from stm32_export.frontends.answers import Answers

ThresholdSource = Literal["setting", "validation", "default"]


class ExportedTflite(Results):
    """`predict` needs only this and its plan, whatever the run's settings have become since."""

    stage = "export-tflite"
    model_file: ClassVar = File("model.tflite")
    labels_file: ClassVar = File("labels.txt")

    bytes: int
    shipped: str
    resize: str
    threshold: float = 0.5  # the least confidence that is sure
    threshold_source: ThresholdSource = "default"
    blank_limit: int = 0
    stream: Stream = Stream()

    def answers(self, plan: Plan) -> "Answers":
        """How scores become an answer, in the C and in Python alike."""
        from pipeline.scoring.sureness import least_score  # NumPy is slow to import
        from stm32_export.frontends.answers import Answers

        return Answers(tuple(plan.classes), least_score(self.threshold), plan.negatives, self.blank_limit)
