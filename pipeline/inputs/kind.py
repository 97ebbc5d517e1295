"""What the stages ask of a kind of input. No other module asks which kind it has.

Whatever the kind, a model takes height x width x channels bytes. The pipeline holds them as uint8, which is
the model's int8 value plus 128.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.training.resolution import Epoch

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

Scorer = Callable[[np.ndarray], np.ndarray]  # from a batch of the model's inputs to probabilities


@dataclass(frozen=True)
class Prediction:
    """The answer for one file."""

    scores: np.ndarray  # a probability for each output


@dataclass(frozen=True)
class Exhibit:
    """One sample as the report shows it."""

    picture: np.ndarray  # uint8, height x width x 1 or 3
    wav: bytes | None = None


class Kind(ABC):
    @abstractmethod
    def plan(self, config: Config, dataset: Dataset) -> Plan:
        """Chooses the input and the model, and refuses what cannot be deployed or cannot fit."""

    @abstractmethod
    def check_transforms(self, calls: Sequence[Call]) -> None:
        """Refuses unknown names and arguments, before any file is decoded."""

    @abstractmethod
    def store(self, job: Job) -> Stored:
        """Decodes and splits the files, and writes each split's samples in `job.out`."""

    @abstractmethod
    def schedule(self, job: Job) -> tuple[list[Epoch], int]:
        """The epochs of training, and the batch size."""

    @abstractmethod
    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        """The augmented training samples."""

    @abstractmethod
    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        """A seeded choice of training samples, not augmented, as the deployed model takes them."""

    @abstractmethod
    def preview(self, job: Job, batches: "Batches", file: Path) -> None:
        """Tries every transform, and draws what the model will see."""

    @abstractmethod
    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        """Draws a stored sample."""

    @abstractmethod
    def predict(self, file: Path | str, plan: Plan, exported: ExportedTflite, score: Scorer) -> Prediction:
        """Classifies one of the user's files as the chip would. It imports no TensorFlow."""
