"""Listening for a wake word."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.preview import PREVIEWED
from pipeline.inputs.signal.front_end import as_model_input, frames_of
from pipeline.inputs.signal.kind import Signals
from pipeline.report.facts import Facts, Page
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.alarms import HIGHEST_PERCENT
from pipeline.tasks.learnt import LearntTask, validation_is_spare
from pipeline.tasks.task import Prediction, Shipped
from pipeline.tasks.wake import listening, report, scoring, shaping
from pipeline.tasks.wake.acoustics import Acoustics
from pipeline.tasks.wake.bank import Bank
from pipeline.tasks.wake.negatives import NegativeStream
from pipeline.tasks.wake.results import ExportedWake, StoredWords, Woken
from pipeline.tasks.wake.storing import store_words
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras
    from pipeline.training.batches import Batches
    from pipeline.training.objective import Objective

_WIDTHS = (1.0, 0.75, 0.5, 0.375)
_BATCH_SIZE, _EPOCHS, _WINDOWS_AN_EPOCH = 128, 45, 16_384
_VALIDATED_NEGATIVES = 64


class WakeWord(LearntTask[ExportedWake, Woken]):
    kind: Signals
    exported, scored = ExportedWake, Woken

    def describe(self, config: Config, dataset: Dataset) -> Plan:
        return shaping.described(config, dataset, self.kind.describe(config, dataset))

    def candidates(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        limited = config.target.board or "max_ms" in config.target.model_fields_set
        widths = [config.model.width] if config.model.width else _WIDTHS if limited else _WIDTHS[:1]
        return [replace(described, width=width) for width in widths]

    def planned_front_end(self, config: Config, plan: Plan) -> FrontEnd:
        return listening.listener_of(plan, config.stream, HIGHEST_PERCENT)[0]

    def store(self, job: Job) -> StoredWords:
        return store_words(job, self.kind)

    def network(
        self, plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float = 0
    ) -> "keras.Model":
        from pipeline.tasks.wake.network import listener  # TensorFlow is slow to import

        return listener(plan, size, dropout)

    def objective(self, job: Job) -> "Objective":
        from pipeline.training.cross_entropy import CrossEntropy  # TensorFlow is slow to import

        return CrossEntropy()

    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        train = job.config.train
        if train.epochs == 0:
            raise Error("A wake word starts from no trained weights, so train.epochs cannot be 0.")
        return [Epoch(*job.plan.size, 1)] * (train.epochs or _EPOCHS), train.batch_size or _BATCH_SIZE

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.tasks.wake.batches import WakeBatches  # OpenCV is slow to import

        assert job.plan.signal
        stored, config, with_validation = job.results(StoredWords), job.config, validation_is_spare(job)
        return WakeBatches(
            np.empty(_WINDOWS_AN_EPOCH),
            epochs,
            batch_size,
            config.seed,
            mixup=config.augment.mixup,
            cutmix=config.augment.cutmix,
            has_validation=with_validation,
            acoustics=Acoustics(Bank.of(stored, job.plan.shape[2], with_validation), job.plan.signal),
            words=len(job.plan.classes),
        )

    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        """Simulated like the others: the stream will bring rooms and noise, which the takes may lack."""
        batches = self.batches(job, [Epoch(*job.plan.size, 1)], min(count, _BATCH_SIZE))
        steps = range(min(-(-count // _BATCH_SIZE), batches.steps))
        return np.concatenate([batches.batch(step)[0] for step in steps])[:count]

    def preview(self, job: Job, batches: "Batches", plain: np.ndarray) -> None:
        takes = job.results(StoredWords).split("train").images
        super().preview(job, batches, takes[:: max(1, len(takes) // PREVIEWED)][:PREVIEWED])

    def validation(self, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """Its takes, and windows of its negatives."""
        assert job.plan.signal
        stored, signal = job.results(StoredWords), job.plan.signal
        val, samples = stored.split("val"), NegativeStream(stored.folder, "val").samples
        starts = np.linspace(0, len(samples) - signal.window, _VALIDATED_NEGATIVES).astype(int)
        levels = frames_of(signal).compute(samples[starts[:, None] + np.arange(signal.window)])
        return (
            np.concatenate([val.images, as_model_input(levels, job.plan.shape)]),
            np.concatenate([val.labels, np.full(len(starts), len(job.plan.classes))]),
        )

    def fit(self, job: Job) -> Trained | None:
        from pipeline.tasks.wake.learning import fit  # TensorFlow is slow to import

        return fit(job, self)

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedWake:
        return listening.calibrated(job, tflite, exported)

    def front_end(self, job: Job) -> FrontEnd:
        exported = job.results(ExportedWake)
        return listening.listener_of(job.plan, job.config.stream, exported.percent)[0]

    def score(self, job: Job) -> Woken:
        return scoring.score(job)

    def report(self, job: Job, facts: Facts[Woken]) -> Page:
        return report.page(job, self.kind, facts)

    def predict(self, file: Path | str, shipped: Shipped[ExportedWake]) -> Prediction:
        assert shipped.plan.signal
        (stretch,), doubts = self.kind.read(file, shipped.plan.signal)
        return listening.prediction(str(file), stretch.samples, shipped)._replace(doubts=doubts)


TASK = WakeWord
