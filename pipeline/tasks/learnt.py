"""A task whose model is trained by the loop, and then fine-tuned in int8."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pipeline.config.schema import Config
from pipeline.inputs.preview import PREVIEWED, write_preview
from pipeline.report.facts import ScoredT
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.task import ExportedT, Task
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY, statistics_images
from pipeline.training.resolution import Epoch

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras
    from pipeline.training.batches import Batches
    from pipeline.training.objective import Objective


class LearntTask(Task[ExportedT, ScoredT]):
    """Its `fit` puts a Learner in the Loop, and ends with `fitting.published`."""

    ending: ClassVar[str] = "softmax"  # or sigmoid: what turns the logits into the deployed output

    @abstractmethod
    def network(
        self, plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float = 0
    ) -> "keras.Model":
        """The plan's built-in model, with fresh weights. It gives logits."""

    @abstractmethod
    def objective(self, job: Job) -> "Objective":
        """Without what only float training adds, such as smoothing."""

    @abstractmethod
    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        """And the batch size."""

    @abstractmethod
    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        """The augmented training samples, with their targets."""

    @abstractmethod
    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        """A seeded choice of training samples, not augmented, as the deployed model takes them."""

    def plain_labels(self, job: Job, count: int) -> Sequence[int]:
        """The output that each of those stands for, or -1, if the task has such a thing."""
        return ()

    def statistics_samples(self, job: Job, batches: "Batches") -> np.ndarray:
        """Those on which the averaged model's BatchNorm statistics are measured."""
        return self.plain_samples(job, statistics_images(len(batches.targets)))

    def validation(self, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """The samples, and their truth as the objective takes it."""
        val = job.results(Stored).split("val")
        return val.images, val.labels

    def untrained_tflite(self, config: Config, plan: Plan, users_model: "keras.Model | None") -> bytes:
        from pipeline.models.forms import resized  # TensorFlow is slow to import
        from pipeline.quantization.convert import to_tflite
        from pipeline.quantization.fake_quant import calibrated

        model = self.network(plan, plan.size) if plan.model else resized(users_model, plan.size)
        images = np.random.default_rng(0).integers(0, 256, (2, *plan.shape), np.uint8)
        return to_tflite(
            calibrated(model, images, config.quantize.per_channel_dense, plan.weight_bits), self.ending
        )

    def schedule(self, job: Job) -> Scheduled:
        epochs, batch_size = self.epochs(job)
        batches, plain = self.batches(job, epochs, batch_size), self.plain_samples(job, PREVIEWED)
        self.kind.try_transforms(job, batches, plain)
        self.preview(job, batches, plain)
        return Scheduled(epochs=epochs, batch_size=batch_size)

    def preview(self, job: Job, batches: "Batches", plain: np.ndarray) -> None:
        file, draw = job.out / Scheduled.preview_file, self.kind.drawing(job.plan)
        write_preview(
            batches, plain, file, draw, self.output_names(job.plan), self.plain_labels(job, len(plain))
        )

    def quantize(self, job: Job) -> Quantized | None:
        from pipeline.tasks.rounding import round_and_repair  # TensorFlow is slow to import
        from pipeline.training.validation import Validation

        samples = self.plain_samples(job, job.config.quantize.calibration_images)
        validation = Validation(*self.validation(job), samples)
        return round_and_repair(
            job, self.objective(job), validation, partial(self.batches, job, []), self.ending
        )


def validation_is_spare(job: Job) -> bool:
    """Whether the validation samples choose nothing, and the user has not asked to hold them out."""
    train = job.config.train
    watched = train.checkpoint.keep == "best" or train.early_stopping.patience or train.callbacks
    few = job.results(Stored).count("val") < FEWEST_TO_CHOOSE_BY
    return few and not (watched or watch_validation(job.callbacks)) and not job.config.data.val_fraction


def watch_validation(callbacks: Sequence[object]) -> bool:
    """Whether one of the Python API's callbacks chooses by a validation figure, as EarlyStopping does."""
    return any(str(getattr(callback, "monitor", "")).startswith("val_") for callback in callbacks)
