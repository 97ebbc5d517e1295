"""Classifying windows of sound or motion."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.inputs.signal.kind import Signals
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.classify.calibrating import calibrated
from pipeline.tasks.classify.examples import epoch_count, folds_of, learnt_from, plain_inputs
from pipeline.tasks.classify.listening import listen, listener_of
from pipeline.tasks.classify.live import live
from pipeline.tasks.classify.results import Classified, ExportedClassifier, TrainedOnStreams
from pipeline.tasks.classify.spans import with_states
from pipeline.tasks.classify.stream_scoring import with_stream_scores
from pipeline.tasks.classify.task import Classify
from pipeline.tasks.events import likeliest_class, with_events
from pipeline.tasks.task import Live, Prediction, Shipped
from pipeline.training.resolution import Epoch, scheduled_epochs
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_BATCH_SIZE = 64


class ClassifyStreams(Classify):
    kind: Signals

    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        train, augment, (height, width) = job.config.train, job.config.augment, job.plan.size
        count, resolution = epoch_count(job, learnt_from(job)), augment.resolution
        if job.plan.fixed_size or not resolution.model_fields_set:
            resolution = resolution.model_copy(update={"sizes": [job.plan.size]})
        epochs = scheduled_epochs(count, job.plan.size, resolution, augment.start_strength)
        # Only time can be shorter.
        fixed = {"height": 1} if height == 1 else {"width": width}
        return [replace(epoch, **fixed) for epoch in epochs], train.batch_size or _BATCH_SIZE

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.tasks.classify.epoch import batches_of  # OpenCV is slow to import

        return batches_of(job, self.kind, learnt_from(job), epochs, batch_size)

    def plain_examples(self, job: Job, count: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = learnt_from(job).chosen(count, job.config.seed)
        return plain_inputs(job, chosen), chosen.labels

    def statistics_samples(self, job: Job, batches: "Batches") -> np.ndarray:
        from pipeline.tasks.classify.epoch import as_trained  # OpenCV is slow to import

        return as_trained(batches, job.plan.size)

    def fit(self, job: Job) -> Trained | None:
        from pipeline.tasks.classify.folds import cross_validate  # TensorFlow is slow to import
        from pipeline.tasks.classify.learning import fit
        from pipeline.tasks.fitting import keeping_the_last

        if folds := len(folds_of(job)):
            print(f"train: {folds} folds by group test the recipe; then the model learns from every group")
            job = keeping_the_last(job)
        if not (trained := fit(job, self, partial(cross_validate, job, self.kind) if folds else None)):
            return None
        known = dict(trained) | {"trained_on_validation": bool(folds)}
        return TrainedOnStreams(**known, folds=folds, measures_alarms=True)

    def quantize(self, job: Job) -> Quantized | None:
        if not job.results(TrainedOnStreams).folds:  # then validation was held out, whatever is set now
            train = job.config.train.model_copy(update={"folds": 0})
            job = replace(job, config=job.config.model_copy(update={"train": train}))
        return super().quantize(job)

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedClassifier:
        return calibrated(job, tflite, super().calibrate(job, tflite, exported))

    def answering(self, config: Config, plan: Plan, exported: ExportedClassifier | None) -> FrontEnd:
        return listener_of(plan, config.stream, exported).front_end

    def score(self, job: Job) -> Classified:
        return with_stream_scores(job, super().score(job))

    def predict(self, file: Path | str, shipped: Shipped[ExportedClassifier]) -> Prediction:
        assert shipped.plan.signal
        stretches, doubts = self.kind.read(file, shipped.plan.signal)
        scores, sure, events, spans = listen(stretches, shipped)
        prediction = likeliest_class(str(file), shipped.labels, scores, sure)._replace(doubts=doubts)
        if events is not None:
            prediction = with_events(prediction, events)
        if spans is None:
            return prediction
        return with_states(prediction, spans, self.kind.labelled(Path(file), shipped.plan.signal), shipped)

    def live(self, shipped: Shipped[ExportedClassifier]) -> Live:
        return live(shipped)


TASK = ClassifyStreams
