"""What a classifier adds to the stages' records."""

import builtins
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from pipeline.results.evaluate import Accuracy, Evaluated
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.scoring.alarms import hours_to_show

ThresholdSource = Literal["setting", "validation", "folds", "default"]


class TrainedOnStreams(Trained):
    folds: int = 0  # of its cross-validation; each has a file
    measures_alarms: bool = False  # False: a release trained it whose detector had a fixed threshold


class Listening(BaseModel):
    """The threshold of a stream's detector, and how it was come by."""

    percent: int
    source: Literal["false_alarms", "misses", "setting", "release"]
    smoothing: int | None = None  # the hops that it was measured with
    rate: float = 0  # the false alarms an hour that were aimed at
    minutes: float = 0  # of held-out recordings
    false_alarms: int = 0  # in those

    @property
    def reason(self) -> str:
        if self.source == "setting":
            return "answers.threshold sets it."
        if self.source == "release":
            return "An earlier release gave it to this model. stream.false_alarms_an_hour has one measured."
        counted = f"it gave {self.false_alarms:,} in {self.minutes:.3g} minutes of held-out recordings"
        if self.source == "misses":
            return (
                f"A threshold for {self.rate:g} false alarms an hour would miss too much; {counted}. "
                "stream.false_alarms_an_hour insists on a rate."
            )
        if not self.false_alarms and self.minutes < 60 * hours_to_show(self.rate):
            shown = 60 * hours_to_show(1) / self.minutes
            counted += f", which shows only that there are under {shown:,.1f} an hour"
        missed = 60 * self.false_alarms > self.rate * self.minutes
        aim = "No threshold keeps to" if missed else "It is chosen for"
        return f"{aim} {self.rate:g} false alarms an hour (stream.false_alarms_an_hour); {counted}."


class ExportedClassifier(ExportedTflite):
    threshold: float = 0.5  # the least confidence that is sure
    threshold_source: ThresholdSource = "default"
    blank_limit: int = 0
    listening: Listening | None = None
    evidence: int | None = None  # of the tracker, if the classes last
    labels_of: dict[str, list[str]] = Field(default_factory=dict)  # data.classes, to score a labelled log


class ClassScore(BaseModel):
    label: str
    images: int
    recall: float | None
    precision: float | None
    sure: float | None = None  # the share of it that gets a sure answer


class Coverage(BaseModel):
    """What a threshold makes of the test split."""

    threshold: float
    answered: float  # the share that is sure
    accuracy: float | None  # of those


class Unknowns(BaseModel):
    """Samples of no class, of which the model should never be sure."""

    title: str
    count: int
    sure: int


class MoreScore(Accuracy):
    """The shipped model on the test split, scored in another way."""

    title: str
    count: int


class GroupScore(BaseModel):
    group: str
    samples: int
    accuracy: float


class ByGroup(BaseModel):
    """People or machines. Scores have the worst first."""

    members: dict[str, list[str]]  # of each split
    test: list[GroupScore]
    folds: Sequence[GroupScore] = ()  # the training and validation groups, each by a model that never met it


class ClassEvents(BaseModel):
    label: str
    idle: bool
    events: int
    missed: int
    false_alarms: int


class Tradeoff(BaseModel):
    percent: int
    missed: float  # the share of the events
    false_alarms_an_hour: float


class EventScore(BaseModel):
    """The C's detector, on a stream of the test recordings."""

    percent: int
    minutes: float
    count: int
    missed: int
    false_alarms_an_hour: float
    interval: tuple[float, float]  # of that, 95%
    per_class: list[ClassEvents]
    tradeoff: list[Tradeoff]

    @property
    def never_fired(self) -> list[str]:
        """The classes that the stream holds, and that were never found."""
        return [one.label for one in self.per_class if 0 < one.events == one.missed]


class StateScore(BaseModel):
    """The C's tracker, on the same stream."""

    minutes: float
    right: float  # the share of the time
    lag_s: float | None  # the median, of the changes that it followed
    changes_an_hour: float
    true_changes_an_hour: float


class Classified(Evaluated):
    classes: list[str]
    confusion: list[list[int]]  # a row for each true class
    per_class: list[ClassScore]
    sure: Coverage  # at the run's threshold
    coverage: Sequence[Coverage] = ()
    unknowns: Sequence[Unknowns] = ()
    more_scores: Sequence[MoreScore] = ()
    by_group: ByGroup | None = None
    events: EventScore | None = None
    states: StateScore | None = None

    @property
    def guessing(self) -> builtins.float:
        """The test accuracy of always giving the commonest answer."""
        return max(map(sum, self.confusion)) / self.images

    @property
    def beats_guessing(self) -> bool:
        return self.shipped_score.interval[0] > self.guessing
