"""What noticing the unusual in pictures and in streams share."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import JsonValue

from pipeline.backend.cluster import is_chief
from pipeline.inputs.kind import Exhibit
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.preview import write_sheet
from pipeline.report.facts import Facts, Page
from pipeline.results.augment import Scheduled
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.normal import in_words
from pipeline.tasks.anomaly.report import page
from pipeline.tasks.anomaly.results import Detected, ExportedDetector, HeldOut, QuantizedDetector
from pipeline.tasks.anomaly.scoring import remarks
from pipeline.tasks.anomaly.verdict import THRESHOLD
from pipeline.tasks.task import Prediction, Task
from pipeline.training.history import write_history

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras


class Detect(Task[ExportedDetector, Detected]):
    exported, scored = ExportedDetector, Detected

    @abstractmethod
    def previewed(self, job: Job) -> list[tuple[str, np.ndarray]]:
        """Rows of samples, each with its caption."""

    @abstractmethod
    def float_model(self, job: Job) -> tuple["keras.Model", HeldOut]: ...

    @abstractmethod
    def int8_model(self, job: Job) -> tuple[bytes, HeldOut]: ...

    @abstractmethod
    def evidence(self, job: Job, rows: list[int]) -> np.ndarray:
        """For these rows of the test split, as an `Outlier` has it."""

    @abstractmethod
    def explained(self, job: Job, split: str, row: int, evidence: np.ndarray) -> tuple[Exhibit, str]:
        """What sets a stored sample apart, as a picture and in words."""

    def schedule(self, job: Job) -> Scheduled:
        rows = [(caption, samples, ()) for caption, samples in self.previewed(job)]
        write_sheet(rows, job.out / Scheduled.preview_file, self.kind.drawing(job.plan))
        return Scheduled(epochs=[], batch_size=0)

    def fit(self, job: Job) -> Trained | None:
        if not is_chief():
            return None
        start, (model, held_out) = time.perf_counter(), self.float_model(job)
        model.save(job.out / Trained.model_file)
        write_history([], job.out / Trained.history_file)
        return Trained(
            epochs=0,
            steps=0,
            best_epoch=0,
            val_accuracy=1 - held_out.flagged,
            parameters=model.count_params(),
            seconds=time.perf_counter() - start,
            seconds_waited=0,
            trained_on_validation=True,
        )

    def quantize(self, job: Job) -> QuantizedDetector | None:
        if not is_chief():
            return None
        start, (tflite, held_out) = time.perf_counter(), self.int8_model(job)
        (job.out / "ptq.tflite").write_bytes(tflite)
        samples = f"{KINDS[job.plan.kind].sample}s"
        print(f"The threshold flags {held_out.flagged:.1%} of {held_out.count:,} held-out {samples}.")
        for warning in (*in_words(held_out, samples), *held_out.odd_ones):
            print(f"Warning: {warning}")
        return QuantizedDetector(
            shipped="ptq",
            epochs=0,
            seconds=time.perf_counter() - start,
            val_accuracy={"float": None, "ptq": 1 - held_out.flagged, "qat": None},
            held_out=held_out,
        )

    def remarks(self, scored: Detected) -> Iterator[tuple[str, str]]:
        return remarks(scored)

    def report(self, job: Job, facts: Facts[Detected]) -> Page:
        return page(job, facts, self.evidence, self.explained)

    def output_names(self, plan: Plan) -> list[str]:
        return ["score"]


def prediction(file: str, score: float, why: str) -> Prediction:
    """`score` counts hundredths of the threshold."""
    unusual = bool(score > THRESHOLD)
    row: dict[str, JsonValue] = {"file": file, "score": float(score) / THRESHOLD, "unusual": unusual}
    row["why"] = why if unusual else None
    return Prediction(
        row, [(file, "unusual" if unusual else "normal", f"{score / THRESHOLD:.2f}", why * unusual)]
    )
