"""The windows that a classifier of sound or motion learns from, and the folds that they are tested in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.inputs.signal.front_end import as_model_input, frames_of
from pipeline.inputs.signal.kind import store_of
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from stm32_export.errors import Error

_WINDOWS_SEEN, _WORDS_SEEN = 160_000, 100_000  # in a whole training, fragments and noise aside
_EPOCHS = (8, 50)
_FEWEST_ROWS = 640  # each epoch costs a validation and a checkpoint

_MOST_PEOPLE = 12  # with more, the validation split has several
_FOLDS = (3, 5)
# A window costs its input's bytes and this many more. All folds together get about two minutes of a laptop.
_WINDOW_COST, _FOLDS_COST = 512, 360e6
_LASTING = 2  # windows in a recording
_AT_ONCE = 64  # windows


@dataclass(frozen=True)
class Examples:
    """Row for row."""

    windows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    of_a_person: np.ndarray  # its group is a person or a machine, and not a mere file

    @classmethod
    def of(cls, job: Job, *names: str) -> Self:
        """Those of these splits."""
        splits = [job.results(Stored).split(name) for name in names]
        origins = [origin for split in splits for origin in split.origins]
        return cls(
            np.concatenate([store_of(job).windows(name) for name in names]),
            np.concatenate([split.labels for split in splits]),
            np.array([origin.group for origin in origins]),
            np.array([origin.group != origin.file for origin in origins]),
        )

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.windows[rows], self.labels[rows], self.groups[rows], self.of_a_person[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def chosen(self, count: int, seed: int) -> Self:
        """So many, with the classes alike."""
        return self[np.random.default_rng(seed).permutation(self.balanced_rows())[:count]]

    def balanced_rows(self) -> np.ndarray:
        """A class with few windows repeats them: a longer recording is no likelier an event."""
        members = [np.flatnonzero(self.labels == label) for label in np.unique(self.labels)]
        least = max(len(self.labels), _FEWEST_ROWS) / len(members)
        return np.concatenate([np.tile(rows, max(1, round(least / len(rows)))) for rows in members])


def learnt_from(job: Job) -> Examples:
    """Where folds test the model, the validation split need not, and is learnt from."""
    return Examples.of(job, "train", "val") if folds_of(job) else Examples.of(job, "train")


def plain_inputs(job: Job, examples: Examples) -> np.ndarray:
    """As the model takes them, not augmented."""
    store = store_of(job)
    parts = np.array_split(examples.windows, len(examples.windows) // _AT_ONCE + 1)
    levels = [frames_of(store.signal).compute(store.cut(part), exact=False) for part in parts]
    return as_model_input(np.concatenate(levels), job.plan.shape)


def epoch_count(job: Job, examples: Examples) -> int:
    if job.config.train.epochs is not None:
        return job.config.train.epochs
    seen = _WORDS_SEEN if store_of(job).signal.brief else _WINDOWS_SEEN
    return int(np.clip(round(seen / len(examples.balanced_rows())), *_EPOCHS))


def are_lasting(job: Job) -> bool:
    """Whether the classes go on for a while, as walking does, and are not over in a window, as a word is."""
    signal, train = store_of(job).signal, Examples.of(job, "train")
    if not signal.channels:
        return not signal.brief
    eventful = [index for index, name in enumerate(job.plan.classes) if name not in signal.idle]
    windows = train.windows[np.isin(train.labels, eventful)] if eventful else train.windows
    return bool(np.median(windows["end"] - windows["first"]) > _LASTING * signal.window)


def folds_of(job: Job) -> list[list[str]]:
    """The groups that each fold holds out. There are none if the run is not cross-validated."""
    wanted = job.config.train.folds
    if wanted == 0 or job.config.train.epochs == 0 or not (wanted or job.results(Stored).grouped):
        return []
    examples = Examples.of(job, "train", "val")
    labelled = examples[examples.labels < len(job.plan.classes)]
    # A model that never met a class cannot be tested on it, so a class's only source always trains.
    sources = [
        set(labelled.groups[labelled.labels == label].tolist()) for label in np.unique(labelled.labels)
    ]
    labelled = labelled[np.isin(labelled.groups, [min(own) for own in sources if len(own) == 1], invert=True)]
    people = sorted(set(labelled.groups[labelled.of_a_person].tolist()))
    if obstacle := _obstacle(job, len(people)):
        if wanted:
            raise Error(f"train.folds: {obstacle}. Remove it.")
        return []
    count = min(wanted, len(people)) if wanted else _affordable(job, examples, len(people))
    groups = people + sorted(set(labelled.groups.tolist()).difference(people))
    return [groups[fold::count] for fold in range(count)]


def _obstacle(job: Job, people: int) -> str:
    train = job.config.train
    if people < 2 or not job.results(Stored).grouped:
        return (
            "it needs two people or machines outside the test split, each with several classes (data.group)"
        )
    if job.plan.pretrained:
        return "model.file is trained already, perhaps on the very people that a fold holds out"
    if train.checkpoint.keep == "best" or train.early_stopping.patience or train.callbacks or job.callbacks:
        return (
            "early stopping, callbacks and keeping the best weights need a validation split that is held out"
        )
    return ""


def _affordable(job: Job, examples: Examples, people: int) -> int:
    if people > _MOST_PEOPLE or job.config.data.val_fraction or not job.plan.model:
        return 0
    seen = epoch_count(job, examples) * len(examples.balanced_rows())
    # Each fold leaves out its share, so together they cost one training less than their number.
    count = min(people, _FOLDS[1], 1 + int(_FOLDS_COST / (seen * (_WINDOW_COST + np.prod(job.plan.shape)))))
    return count if count >= min(people, _FOLDS[0]) else 0
