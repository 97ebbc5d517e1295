"""What the report is drawn from: the results of the earlier stages."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.evaluate import Evaluated, FileScore
from pipeline.results.export_c import ExportedC
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.teach import Taught
from pipeline.results.train import Trained

ScoredT = TypeVar("ScoredT", bound=Evaluated)


@dataclass(frozen=True)
class About:
    """What it takes to make the run again."""

    trained: str | None  # dates; the first release recorded none
    reported: str
    seed: int
    settings: dict[str, str]  # those that are not at their default
    versions: dict[str, str]
    has_data: bool = True  # False: the page is drawn from the stored samples alone
    shows_samples: bool = True
    folders: Sequence[Path] = ()  # of this computer, which the page must not name; the longest first


@dataclass(frozen=True)
class Facts(Generic[ScoredT]):
    about: About
    files: str  # what the user's files are called: images, recordings
    samples: str  # and the model's inputs: images, windows
    camera: bool  # the test went through `target.camera`
    model: str  # a built-in model's name and width, or a file's name
    shape: tuple[int, int, int]  # height, width, channels
    input: str  # in words
    preparation: str  # how a file becomes samples
    sensor_note: str  # what the fit counts of the sensor, and what it leaves out
    weight_bits: int
    lacks: tuple[str, ...]  # weights that could not be downloaded
    from_file: bool
    pretrained: bool
    class_weights: bool
    stopped_early: bool
    qat_learning_rate: float | None  # None: fine-tuning was turned off
    sample: bool  # the data is the embedded sample
    history: list[dict[str, float]]  # a row an epoch
    data: Stored
    taught: Taught
    train: Trained
    quantize: Quantized
    exported: ExportedTflite
    export_c: ExportedC
    firmware: Linked
    emulate: Emulated | None
    evaluate: ScoredT

    @property
    def shipped(self) -> FileScore:
        """The test score of the model that goes on the chip."""
        return self.evaluate.shipped_score

    @property
    def as_it_came(self) -> bool:
        """No training is in the float model: there was none, or it made a trained model worse."""
        return not self.train.best_epoch

    @property
    def curves_tell(self) -> bool:
        """The history shows how the model that ships does on samples that are new to it."""
        return bool(self.history) and not self.as_it_came and not self.train.trained_on_validation

    @property
    def qat_diverged(self) -> bool:
        return self.qat_learning_rate is not None and self.evaluate.qat is None

    @property
    def won_back(self) -> float:
        """QAT's share of what rounding took from the float model's answers."""
        ptq, qat = (self.quantize.divergence.get(method) for method in ("ptq", "qat"))
        return max(0, 1 - qat / ptq) if ptq and qat is not None else 0


@dataclass(frozen=True)
class Advice:
    title: str
    reason: str
    setting: str | None = None  # key=value


@dataclass(frozen=True)
class Page:
    """A task's share of the report."""

    # score.html is the first card, and sections.html all between the verdict and the layers. They may include
    # models.html and curves.html, and use the macros of parts.html.
    templates: Path
    headline: str  # "91.2% accurate"
    flaw: str | None  # what follows "which", if the headline is not to be trusted
    purpose: str  # "names one of 3 classes"
    advice: Sequence[Advice]  # the most pressing first
    values: Mapping[str, object]  # what its templates read, beside `run`


def read_history(file: Path) -> list[dict[str, float]]:
    with file.open(newline="") as stream:
        return [{key: float(value) for key, value in row.items() if value} for row in csv.DictReader(stream)]
