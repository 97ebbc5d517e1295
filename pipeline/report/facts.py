"""What the report is drawn from: the results of the earlier stages."""

import csv
from dataclasses import dataclass
from pathlib import Path

from pipeline.results.data import Stored
from pipeline.results.emulate import Emulated
from pipeline.results.evaluate import Evaluated, FileScore
from pipeline.results.export_c import ExportedC
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.teach import Taught
from pipeline.results.train import Trained


@dataclass(frozen=True)
class About:
    """What it takes to make the run again."""

    trained: str | None  # dates; the first release recorded none
    reported: str
    seed: int
    settings: dict[str, str]  # those that are not at their default
    versions: dict[str, str]


@dataclass(frozen=True)
class Facts:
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
    evaluate: Evaluated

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

    @property
    def guessing(self) -> float:
        """The test accuracy of always giving the commonest answer."""
        return max(map(sum, self.evaluate.confusion)) / self.evaluate.images

    @property
    def beats_guessing(self) -> bool:
        return self.shipped.interval[0] > self.guessing


def read_history(file: Path) -> list[dict[str, float]]:
    with file.open(newline="") as stream:
        return [{key: float(value) for key, value in row.items() if value} for row in csv.DictReader(stream)]
