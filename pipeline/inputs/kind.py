"""What the stages ask of a kind of input. No other module asks which kind it has.

Whatever the kind, a model takes height x width x channels bytes. The pipeline holds them as uint8, which is
the model's int8 value plus 128.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.results.data import Stored
from pipeline.results.evaluate import MoreScore
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.training.resolution import Epoch
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

Scorer = Callable[[np.ndarray], np.ndarray]  # from a batch of the model's inputs to probabilities


class Event(NamedTuple):
    """A class that the detector found in a long recording."""

    label: int  # the class's index
    start_s: float
    end_s: float
    confidence: float


@dataclass(frozen=True)
class Prediction:
    """The answer for one file."""

    scores: np.ndarray  # a probability for each output
    sure: bool
    events: list[Event] | None = None
    doubts: Sequence[str] = ()  # about the file, in words that follow its name


@dataclass(frozen=True)
class Exhibit:
    """One sample as the report shows it."""

    picture: np.ndarray  # uint8, height x width x 1 or 3
    wav: bytes | None = None


class Kind(ABC):
    takes_camera: ClassVar[bool] = False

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
    def preparation(self, job: Job) -> str:
        """A sentence or two for the report, on how a file becomes samples."""

    @abstractmethod
    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        """Draws a stored sample."""

    @abstractmethod
    def predict(self, file: Path | str, plan: Plan, exported: ExportedTflite, score: Scorer) -> Prediction:
        """Classifies one of the user's files as the chip would. It imports no TensorFlow."""

    @abstractmethod
    def front_end(self, job: Job) -> FrontEnd:
        """The C from the sensor's values to the model's input."""

    @abstractmethod
    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        """Rows of the test split, as the self-test and the emulator give them to the front end."""

    def as_sensed(self, job: Job, split: str) -> np.ndarray:
        """A held-out split's samples, as the model would get them on the board."""
        return job.results(Stored).split(split).images

    def unknowns(self, job: Job) -> dict[str, np.ndarray]:
        """Sets of samples that belong to no class and were not trained on, by title."""
        return {"Held-out negatives": self.as_sensed(job, "unknown")} if job.results(Stored).unknown else {}

    def blank_limit(self, job: Job) -> int:
        """The least structure of an input that the model may be sure of. 0 is no limit."""
        return 0

    def more_scores(self, job: Job, scores: np.ndarray, score: Scorer) -> list[MoreScore]:
        """Other views of the shipped model's accuracy. `scores` are its answers on the test split."""
        return []
