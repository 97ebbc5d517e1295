"""Held-out recordings joined into one stream, whose truth is known at every sample."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.inputs.signal.store import Store
from pipeline.tasks.classify.examples import Examples
from pipeline.tasks.classify.noises import coloured

_LONGEST_PIECE = 24  # windows. A long recording is cut, so that the stream has changes to follow
_PAUSE = (0.75, 1.25)  # windows, around brief events
_NOISE_UNDER_DB = 20  # under the typical brief sound


class Truth(NamedTuple):
    """What a stream holds: pieces in order, each of one label. Between them is nothing."""

    starts: np.ndarray  # in samples
    ends: np.ndarray
    labels: np.ndarray
    length: int


class Heard(NamedTuple):
    """A stream, with the model's int8 output at each hop."""

    outputs: np.ndarray
    truth: Truth


def joined(store: Store, examples: Examples, lasting: bool, most_windows: int) -> tuple[np.ndarray, Truth]:
    """Lasting classes follow one another at once, a person at a time. Brief ones have pauses between them."""
    rng, window = np.random.default_rng(0), store.signal.window
    pieces = _pieces(examples, window)
    pieces = [pieces[index] for index in rng.permutation(len(pieces))]
    pauses = np.rint(rng.uniform(*_PAUSE, len(pieces)) * window * (not lasting)).astype(int)
    lengths = np.array([piece.end - piece.first for piece in pieces])
    pieces = pieces[: np.searchsorted(np.cumsum(pauses + lengths), most_windows * window) + 1]
    pieces.sort(key=lambda piece: piece.person)

    lengths = np.array([piece.end - piece.first for piece in pieces])
    ends = np.cumsum(pauses[: len(pieces)] + lengths)
    starts, length = ends - lengths, max(int(ends[-1]) + window * (not lasting), window)
    parts = [store.samples[piece.first : piece.end] for piece in pieces]
    if store.signal.channels:
        samples = _bridged(parts, starts, length)
    else:
        samples = _over_noise(parts, starts, length, _floor(store, parts, rng) * (not lasting))
    return samples, _merged(Truth(starts, ends, np.array([piece.label for piece in pieces]), length))


class _Piece(NamedTuple):
    first: int  # in the stored samples
    end: int
    label: int
    person: str


def _pieces(examples: Examples, window: int) -> list[_Piece]:
    pieces = []
    for row in np.unique(examples.windows["first"], return_index=True)[1]:
        first, end = int(examples.windows["first"][row]), int(examples.windows["end"][row])
        count = -(-(end - first) // (_LONGEST_PIECE * window))
        edges = np.linspace(first, end, count + 1).astype(int).tolist()
        person = str(examples.groups[row]) if examples.of_a_person[row] else ""
        pieces += [_Piece(start, stop, int(examples.labels[row]), person) for start, stop in pairwise(edges)]
    return pieces


def _bridged(parts: list[np.ndarray], starts: np.ndarray, length: int) -> np.ndarray:
    """In a pause the sensor moves evenly from one piece's last values to the next one's first."""
    known = np.concatenate([start + np.arange(len(part)) for start, part in zip(starts, parts, strict=True)])
    channels = [np.interp(np.arange(length), known, values) for values in np.concatenate(parts).T]
    return np.stack(channels, axis=1).astype(np.float32)


def _floor(store: Store, parts: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A microphone never hears digital silence."""
    level = np.median([part.std() for part in parts]) * 10 ** (-_NOISE_UNDER_DB / 20)
    return (level * coloured(8 * store.signal.window, 0.5, rng)).astype(np.int16)


def _over_noise(parts: list[np.ndarray], starts: np.ndarray, length: int, noise: np.ndarray) -> np.ndarray:
    samples = np.resize(noise, (length, 1))
    for start, part in zip(starts, parts, strict=True):
        under = samples[start : start + len(part)]
        under[:] = (under + part.astype(np.int32)).clip(-32768, 32767)
    return samples


def _merged(truth: Truth) -> Truth:
    """Pieces of one class that touch are one event."""
    goes_on = (truth.labels[1:] == truth.labels[:-1]) & (truth.starts[1:] == truth.ends[:-1])
    firsts, lasts = np.append(True, ~goes_on), np.append(~goes_on, True)
    return Truth(truth.starts[firsts], truth.ends[lasts], truth.labels[firsts], truth.length)
