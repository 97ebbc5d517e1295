"""What the planner, the stages and `predict` ask of a task. No module outside `tasks/` asks which it has."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import JsonValue

from pipeline.inputs.kind import Kind
from pipeline.planning.planner import Designer
from pipeline.report.facts import Facts, Page, ScoredT
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.results.teach import Taught
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from stm32_export.errors import Error
from stm32_export.frontends.front_end import FrontEnd

ExportedT = TypeVar("ExportedT", bound=ExportedTflite)


@dataclass(frozen=True)
class Shipped(Generic[ExportedT]):
    """A run's exported model, with all that `predict` needs of the run."""

    plan: Plan
    exported: ExportedT
    tflite: bytes
    labels: list[str]  # the classes, which the user may have renamed in labels.txt


class Prediction(NamedTuple):
    """The answer for one file."""

    row: dict[str, JsonValue]  # as `predict --json` prints it
    lines: Sequence[Sequence[str]]  # as it is printed otherwise, in a table
    doubts: Sequence[str] = ()  # about the file, in words that follow its name
    picture: Callable[[], np.ndarray] | None = None  # draws the answer on the file, in RGB


class Live(NamedTuple):
    """A task at work on one unbroken stream of samples."""

    hop: int  # samples from one window to the next
    # From each window in turn, and the second at which it ends. No file's name is printed.
    answer: Callable[[np.ndarray, float], Prediction]


class Task(Designer, Generic[ExportedT, ScoredT]):
    """Its methods follow the stages. Importing it loads no TensorFlow, since `predict` must not."""

    exported: type[ExportedT]  # its record of export-tflite
    scored: type[ScoredT]  # and of evaluate

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def store(self, job: Job) -> Stored:
        return self.kind.store(job)

    def teach(self, job: Job) -> Taught:
        print("This run has no teacher.")
        return Taught()

    @abstractmethod
    def schedule(self, job: Job) -> Scheduled:
        """Fixes the epochs, and draws the preview."""

    @abstractmethod
    def fit(self, job: Job) -> Trained | None:
        """Writes the float model. A worker of a TF_CONFIG job that is not the chief returns None."""

    @abstractmethod
    def quantize(self, job: Job) -> Quantized | None:
        """Writes the int8 models, and says which one ships. Likewise."""

    @abstractmethod
    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedT:
        """Adds the answer's thresholds to the record. No test sample has a say in them."""

    @abstractmethod
    def front_end(self, job: Job) -> FrontEnd:
        """The kind's, with the calibrated answer."""

    @abstractmethod
    def score(self, job: Job) -> ScoredT:
        """Of the exported files, on the test split. It also calls `scoring.write_outcomes`."""

    @abstractmethod
    def report(self, job: Job, facts: Facts[ScoredT]) -> Page:
        """The task's share of the page."""

    @abstractmethod
    def predict(self, file: Path | str, shipped: Shipped[ExportedT]) -> Prediction:
        """Answers for one of the user's files, as the chip would."""

    def remarks(self, scored: ScoredT) -> Iterable[tuple[str, str]]:
        """A title and a figure each, for the command's last lines."""
        return scored.remarks

    def notice(self, plan: Plan) -> str:
        """What the licence of the model's weights asks every export to say, if anything."""
        return weights.notice if (weights := self.weights(plan)) else ""

    def live(self, shipped: Shipped[ExportedT]) -> Live:
        """For `predict --port`. Every task on motion has its own."""
        raise Error(f"The task {shipped.plan.task} answers for files alone. Give those, and no --port.")

    def made_up_samples(self, job: Job, count: int) -> np.ndarray:
        """Up to so many for the self-test, which hold nothing of the user's."""
        return self.kind.made_up_samples(job, count)

    def output_names(self, plan: Plan) -> list[str]:
        """For the files of a TFLite Micro or STM32Cube.AI project."""
        return plan.classes + ["(none)"] * plan.negatives
