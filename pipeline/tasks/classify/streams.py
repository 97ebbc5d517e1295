"""Classifying windows of sound or motion."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.inputs.signal.kind import Signals, store_of
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.classify.epoch import balanced_rows, epoch_windows
from pipeline.tasks.classify.listening import listen, listening_front_end, recording_accuracy
from pipeline.tasks.classify.live import live
from pipeline.tasks.classify.results import ExportedClassifier, MoreScore
from pipeline.tasks.classify.task import Classify, prediction
from pipeline.tasks.task import Live, Prediction, Shipped
from pipeline.training.resolution import Epoch, plan_epochs
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_BATCH_SIZE = 64
_WINDOWS_SEEN = 160_000  # in a whole training, fragments aside
_EPOCHS = (8, 50)


class ClassifyStreams(Classify):
    kind: Signals

    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        train, augment, (height, width) = job.config.train, job.config.augment, job.plan.size
        rows = len(balanced_rows(job.results(Stored).split("train").labels))
        count = int(np.clip(round(_WINDOWS_SEEN / rows), *_EPOCHS)) if train.epochs is None else train.epochs
        resolution = augment.resolution
        if job.plan.fixed_size or not resolution.model_fields_set:
            resolution = resolution.model_copy(update={"sizes": [job.plan.size]})
        epochs = plan_epochs(count, job.plan.size, resolution, augment.start_strength)
        # Only time can be shorter.
        fixed = {"height": 1} if height == 1 else {"width": width}
        return [replace(epoch, **fixed) for epoch in epochs], train.batch_size or _BATCH_SIZE

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.training.batches import OneHot  # OpenCV is slow to import

        train = job.results(Stored).split("train")
        windows, labels = epoch_windows(store_of(job), train, job.plan.classes, job.config.seed)
        return self.kind.batches(job, windows, OneHot(labels, job.plan.outputs), epochs, batch_size)

    def plain_examples(self, job: Job, count: int) -> tuple[np.ndarray, np.ndarray]:
        split = job.results(Stored).split("train")
        rows = np.random.default_rng(job.config.seed).permutation(balanced_rows(split.labels))[:count]
        return split.images[rows], split.labels[rows]

    def answering(self, config: Config, plan: Plan, exported: ExportedClassifier | None) -> FrontEnd:
        return listening_front_end(plan, config.stream, exported)[0]

    def score_recordings(self, job: Job, scores: np.ndarray) -> MoreScore | None:
        return recording_accuracy(scores, job.results(Stored).split("test"), store_of(job).windows("test"))

    def predict(self, file: Path | str, shipped: Shipped[ExportedClassifier]) -> Prediction:
        assert shipped.plan.signal
        stretches, doubts = self.kind.read(file, shipped.plan.signal)
        scores, sure, events = listen(stretches, shipped)
        row, lines, *_ = prediction(str(file), shipped.labels, scores, sure)
        if events is not None:
            row["events"] = [event._asdict() for event in events]
            found = [
                (f"  {start:.2f} to {end:.2f} s", label, f"{share:.0%}")
                for label, start, end, share in events
            ]
            lines = [*lines, *found] if found else [*lines, ["  no events"]]
        return Prediction(row, lines, doubts)

    def live(self, shipped: Shipped[ExportedClassifier]) -> Live:
        return live(shipped)


TASK = ClassifyStreams
