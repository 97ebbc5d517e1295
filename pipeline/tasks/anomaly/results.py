"""What anomaly detection adds to the stages' records. Every score here is 1 at the threshold."""

import math
from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel

from pipeline.data.entry import few
from pipeline.results.base import File
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized

_FEWEST_GROUPS = 5


class Outlier(BaseModel):
    """A training sample, as it looked while it was held out."""

    split: str
    row: int
    file: str
    score: float
    evidence: list[float]  # a photo's map, or how a window's features differ from the nearest state's


class HeldOut(BaseModel):
    """The normal samples that set the threshold."""

    false_alarms: float  # as asked for
    count: int
    independent: int  # windows overlap, and count as fewer
    groups: int  # files, or what keeps files together
    flagged: float
    lone: Sequence[str] = ()  # recordings that no other is like, and that were held out in parts
    rare: Sequence[str] = ()  # files with a state that few others have
    suspects: Sequence[Outlier] = ()  # the least normal first

    @property
    def needed(self) -> int:
        """With fewer, not even the absence of any false alarm shows the rate with 95% confidence."""
        return math.ceil(3 / self.false_alarms)

    @property
    def odd_ones(self) -> list[str]:
        """The warning about them, if there are any."""
        names = sorted({*self.lone, *self.rare})
        warning = (
            f"Little else is like what is in {few(names)}, so it is learnt as a normal state of its own."
        )
        return [f"{warning} Take out any that is not healthy."] if names else []

    @property
    def too_few_groups(self) -> bool:
        return self.groups - len(self.lone) < _FEWEST_GROUPS

    @property
    def too_few(self) -> bool:
        return self.independent < self.needed or self.too_few_groups


class QuantizedDetector(Quantized):
    held_out: HeldOut


class ExportedDetector(ExportedTflite):
    states_file: ClassVar = File("states.npz")  # of sound or motion: what the model was made from

    blank_limit: int = 0


class Tally(BaseModel):
    """Some samples, and how many of them are flagged."""

    title: str
    count: int
    flagged: float  # a share
    auroc: float | None = None  # of faults, against the normal test samples


class Streamed(BaseModel):
    """The test's recordings, played through the stream and its alarm."""

    normal_hours: float
    false_alarms: int
    false_alarms_an_hour: float
    at_most_an_hour: float  # with 95% confidence
    faulty_recordings: int
    raised: int  # how many of those raised an alarm
    alarms: int  # and how many alarms they raised together


class Learnt(BaseModel):
    """What model_learn makes of the training windows."""

    windows: int
    normal_bytes: int
    flagged: float
    caught: float | None
    auroc: float | None


class Detected(Evaluated):
    held_out: HeldOut
    normal: Tally
    all_faults: Tally | None
    faults: Sequence[Tally]
    broken: Sequence[Tally]  # what a broken sensor would give, which should all be flagged
    harmless: Sequence[Tally] = ()  # normal samples with a change that is no fault
    stream: Streamed | None = None
    learnt: Learnt | None = None
