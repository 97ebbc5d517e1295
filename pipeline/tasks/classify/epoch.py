"""The windows that an epoch goes through, and what the model should say of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.config.base import Call
from pipeline.inputs.signal.kind import Signals, store_of
from pipeline.inputs.signal.store import Store
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.classify.examples import Examples, are_lasting
from pipeline.tasks.classify.noises import Noises
from pipeline.training.batches import Batches, OneHot
from pipeline.training.resolution import Epoch

_FRAGMENTS = 0.12  # of the rows
_FRAGMENT_ENERGY = (0.02, 0.6)  # the share of a word that one holds
_NOISE_WITH_WORDS, _NOISE = 0.25, 0.05  # of the rows
_WEARERS_DEGREES = 30
_STATISTICS_BATCHES = 8
_NO_CLASS = -1


@dataclass(frozen=True)
class Targets(OneHot):
    """A row of no class has every output alike."""

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return super().__getitem__(rows) + (self.labels[rows, None] == _NO_CLASS) / np.float32(self.outputs)


def batches_of(job: Job, kind: Signals, examples: Examples, epochs: list[Epoch], batch_size: int) -> Batches:
    """A stream shows the model more than its classes' windows, so training does too.

    It shows each word's beginning and end alone, and a model that has only met whole words takes those for
    other words. So where a class means "nothing", such fragments are added to it. It shows noise of every
    sort. And it shows one activity giving way to the next, where the later one is the answer.
    """
    store, plan, rng = store_of(job), job.plan, np.random.default_rng(job.config.seed)
    signal, balanced, lasting = store.signal, examples[examples.balanced_rows()], are_lasting(job)
    windows, labels, idle = balanced.windows, balanced.labels, _idle_labels(job, balanced.labels)
    words = windows[np.isin(labels, idle, invert=True)] if signal.brief else windows[:0]

    nothing = len(plan.classes) if plan.negatives else _NO_CLASS
    if idle and len(words):
        train = job.results(Stored).split("train")
        nothing = max(
            idle, key=lambda label: train.images[np.flatnonzero(train.labels == label)[:100]].mean()
        )
        fragments = rng.choice(words, round(_FRAGMENTS * len(windows)))
        for fragment in fragments:
            _cut_short(fragment, store, rng)
        windows = np.concatenate([windows, fragments])

    share, real = job.config.augment.noise, len(windows)
    share = (_NOISE_WITH_WORDS if signal.brief else _NOISE) if share is None else share
    windows = np.concatenate([windows, np.repeat(windows[:1], round(share * len(labels)))])
    labels = np.append(labels, np.full(len(windows) - len(labels), nothing))
    noises = Noises(store, job.config.seed, words, may_rest=not (lasting or signal.idle))

    def with_noises(samples: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        for index in np.flatnonzero(rows >= real):
            samples[index] = np.resize(noises[int(rng.integers(len(noises)))], samples.shape[1:])

    batches = kind.batches(job, windows, Targets(labels, plan.outputs), epochs, batch_size, with_noises)
    if lasting and signal.features == "samples" and job.config.augment.transforms is None:
        return replace(batches, transforms=_for_activities(batches.transforms, job.results(Stored).grouped))
    return batches


def as_trained(batches: Batches, size: tuple[int, int]) -> np.ndarray:
    """Windows for BatchNorm's statistics. Plain ones are so unlike training's that they cost accuracy."""
    full = replace(batches, epochs=[Epoch(*size, 1)], batch_size=64, mixup=0, cutmix=0)
    return np.concatenate([full.batch(step)[0] for step in range(min(full.steps, _STATISTICS_BATCHES))])


def _for_activities(defaults: Sequence[Call], by_person: bool) -> list[Call]:
    """The next wearer mounts the sensor otherwise than any that the data has."""
    turn = Call.model_validate({"Rotate": {"degrees": _WEARERS_DEGREES}})
    calls = [turn if call.name == turn.name and by_person else call for call in defaults]
    return [*calls, Call.model_validate({"Splice": {"p": 0.5}})]


def _idle_labels(job: Job, labels: np.ndarray) -> list[int]:
    classes, idle = job.plan.classes, store_of(job).signal.idle
    return [int(label) for label in np.unique(labels) if label == len(classes) or classes[label] in idle]


def _cut_short(window: np.void, store: Store, rng: np.random.Generator) -> None:
    """The rest of the word is put out of bounds too, so that no shift brings it back."""
    samples = store.samples[window["first"] : window["end"], 0]
    energy = np.cumsum((samples - samples.mean()) ** 2)
    share, is_head = rng.uniform(*_FRAGMENT_ENERGY), rng.random() < 0.5
    edge = window["first"] + np.searchsorted(energy, energy[-1] * (share if is_head else 1 - share))
    if is_head:
        window["start"], window["end"] = edge + 1 - store.signal.window, edge + 1
    else:
        window["start"] = window["first"] = edge
