"""What a wake word adds to the stages' records."""

from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File
from pipeline.results.data import Stored
from pipeline.results.evaluate import Evaluated
from pipeline.results.export_tflite import ExportedTflite
from pipeline.scoring.alarms import Alarms

_COUNTED = 3  # false alarms, from which on their count is a better guide than a fitted tail


class StoredWords(Stored):
    """Its splits hold a window for each take of a word."""

    bank_file: ClassVar = File("bank.bin")
    takes_file: ClassVar = File("takes.npz")

    hours: dict[str, float]  # of the negatives, by split. Validation's set the threshold
    speech: tuple[int, int]  # the bank's frames that hold the negatives
    noise: tuple[int, int]  # and data.background


class Moment(BaseModel):
    """Where the negatives came nearest to a word."""

    sample: int  # the start of its window, in the stream of its split
    label: int
    percent: int


class Listened(BaseModel):
    """The detector, on the negatives of one split."""

    split: str
    alarms: Alarms
    moments: list[Moment]  # the strongest first
    varied: Alarms | None = None  # in the same sound at several speeds

    def expected(self, percent: int) -> float:
        """False alarms an hour, in more sound of this sort."""
        if not self.varied:
            return self.alarms.expected(percent)
        count, hours = self.varied.count(percent), self.varied.hours
        return count / hours if count >= _COUNTED else min(self.varied.expected(percent), _COUNTED / hours)


class ExportedWake(ExportedTflite):
    percent: int  # the detector's threshold
    rate: float | None  # the false alarms an hour that it was chosen for; None: the user set it
    held_out: Listened


class WordScore(BaseModel):
    label: str
    takes: int
    missed: int


class Woken(Evaluated):
    """Its accuracy is the share of the test's takes that fired their word."""

    percent: int
    missed: list[int]  # rows of the test split
    extra: int  # events in the test's takes of another word, or a second time
    per_word: list[WordScore]
    missed_by_percent: dict[int, float]
    negatives: Listened  # the test's, or with none those that set the threshold
    false_alarms_an_hour: float
    false_alarms_interval: tuple[float, float]  # 95%
