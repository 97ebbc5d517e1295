"""The results of `teach`."""

from typing import ClassVar, NamedTuple

from pipeline.results.base import File, Results


class Suspect(NamedTuple):
    """A photo whose label the teacher doubts, when it has not been told that label."""

    split: str  # train or val
    row: int  # in that split
    file: str
    label: str
    suggested: str
    confidence: float  # the teacher's, in its suggestion


class Taught(Results):
    stage = "teach"
    suspects_file: ClassVar = File("suspects.csv")
    labels_file: ClassVar = File("labels.csv")
    lessons_file: ClassVar = File("lessons.npz")

    teacher: str | None = None  # the one that was asked; None: there was none
    weights_sha256: str | None = None
    teaches: bool = False  # False: the model learns from the labels alone
    accuracy: float | None = None  # on each labelled photo in turn, from the labels of the others
    skill: float = 1  # 0 for guessing and 1 for always right, with every class counting alike
    judged: int = 0  # the photos behind `accuracy`: the training and validation ones
    views: int = 0  # that the model learns from
    labelled: int = 0  # unlabelled photos, which labels.csv lists
    suspect_count: int = 0  # in suspects.csv
    suspects: tuple[Suspect, ...] = ()  # its first rows, for the report
