"""What classifying pictures and classifying streams share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.report.facts import Facts, Page
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.classify import scoring
from pipeline.tasks.classify.report import page
from pipeline.tasks.classify.results import Classified, ExportedClassifier
from pipeline.tasks.classify.sureness import threshold_of
from pipeline.tasks.learnt import LearntTask
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras
    from pipeline.training.objective import Objective


class Classify(LearntTask[ExportedClassifier, Classified]):
    exported, scored = ExportedClassifier, Classified

    @abstractmethod
    def answering(self, config: Config, plan: Plan, exported: ExportedClassifier | None) -> FrontEnd:
        """The front end with its answer. Before training there is no `exported`."""

    @abstractmethod
    def plain_examples(self, job: Job, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The `plain_samples`, and their labels."""

    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        return self.plain_examples(job, count)[0]

    def plain_labels(self, job: Job, count: int) -> Sequence[int]:
        return self.plain_examples(job, count)[1].tolist()

    def planned_front_end(self, config: Config, plan: Plan) -> FrontEnd:
        return self.answering(config, plan, None)

    def front_end(self, job: Job) -> FrontEnd:
        return self.answering(job.config, job.plan, job.results(ExportedClassifier))

    def network(
        self, plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float = 0
    ) -> "keras.Model":
        from pipeline.models.zoo.build import build  # TensorFlow is slow to import

        assert plan.model
        return build(plan.model, plan.shape[2], plan.outputs, plan.width, dropout, plan.blocks, size)

    def objective(self, job: Job) -> "Objective":
        from pipeline.training.cross_entropy import CrossEntropy  # TensorFlow is slow to import

        return CrossEntropy(classes=len(job.plan.classes))

    def fit(self, job: Job) -> Trained | None:
        from pipeline.tasks.classify.learning import fit  # TensorFlow is slow to import

        return fit(job, self)

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedClassifier:
        threshold, source = threshold_of(job, tflite)
        return ExportedClassifier(**dict(exported), threshold=threshold, threshold_source=source)

    def unknowns(self, job: Job) -> dict[str, np.ndarray]:
        """Sets of samples that belong to no class and were not trained on, by title."""
        return (
            {"Held-out negatives": self.kind.as_sensed(job, "unknown")} if job.results(Stored).unknown else {}
        )

    def score(self, job: Job) -> Classified:
        return scoring.score(job, self.kind, self.unknowns(job))

    def remarks(self, scored: Classified) -> Iterable[tuple[str, str]]:
        return scoring.remarks(scored)

    def report(self, job: Job, facts: Facts[Classified]) -> Page:
        return page(job, self.kind, facts)
