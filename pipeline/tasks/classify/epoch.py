"""The windows that an epoch goes through."""

import numpy as np

from pipeline.data.store import Split
from pipeline.inputs.signal.store import Store

_FEWEST_ROWS = 640  # each epoch costs a validation and a checkpoint
_FRAGMENTS = 0.12  # of the rows
_FRAGMENT_ENERGY = (0.02, 0.6)  # the share of a word that one holds


def epoch_windows(store: Store, train: Split, classes: list[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """And their labels.

    A stream shows the model each word's beginning and end alone, and a model that has only met whole words
    takes those for other words. So where a class means "nothing", such fragments are added to it.
    """
    signal, rows = store.signal, balanced_rows(train.labels)
    windows, labels = store.windows("train")[rows], train.labels[rows]
    idle = [
        int(label) for label in np.unique(labels) if label == len(classes) or classes[label] in signal.idle
    ]
    words = windows[np.isin(labels, idle, invert=True)]
    if not (signal.brief and idle and len(words)):
        return windows, labels
    rng = np.random.default_rng(seed)
    fragments = rng.choice(words, round(_FRAGMENTS * len(rows)))
    for fragment in fragments:
        _cut_short(fragment, store, rng)
    loudest = max(idle, key=lambda label: train.images[np.flatnonzero(train.labels == label)[:100]].mean())
    return np.concatenate([windows, fragments]), np.append(labels, np.full(len(fragments), loudest))


def balanced_rows(labels: np.ndarray) -> np.ndarray:
    """A class with few windows repeats them: a longer recording is no likelier an event."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    least = max(len(labels), _FEWEST_ROWS) / len(members)
    return np.concatenate([np.tile(rows, max(1, round(least / len(rows)))) for rows in members])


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
