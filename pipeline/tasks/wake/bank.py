"""The frames that training draws on, in one file that is never read whole."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.tasks.wake.results import StoredWords

SILENCE = 0  # the first frame

_QUIETEST_PEAK = 110  # levels: fainter sound is not raised as far as speech is
_NEAR = 50  # frames on either side


class BankWriter:
    """A frame is its bands' levels, and then the level of the loudest band near it."""

    def __init__(self, file: Path, bands: int) -> None:
        self._file, self.frames = file, 1
        file.write_bytes(bytes(bands) + b"\xff")

    def add(self, levels: np.ndarray, peak: int | None = None) -> int:
        """Returns the number of the first frame."""
        if len(levels):
            near = np.lib.stride_tricks.sliding_window_view(np.pad(levels.max(axis=1), _NEAR), 2 * _NEAR + 1)
            peaks = near.max(axis=1) if peak is None else np.full(len(levels), peak, np.uint8)
            with self._file.open("ab") as file:
                file.write(np.column_stack([levels, peaks.clip(_QUIETEST_PEAK)]).tobytes())
        self.frames += len(levels)
        return self.frames - len(levels)


@dataclass(frozen=True)
class Bank:
    frames: np.ndarray
    speech: range
    noise: range
    # A row for each take of a word, sorted by word:
    labels: np.ndarray
    knots: np.ndarray  # the frames of the places that every take of its word has
    bounds: np.ndarray  # the first frame of its recording, and the end

    @classmethod
    def of(cls, stored: StoredWords, bands: int, with_validation: bool) -> Self:
        frames = np.asarray(np.memmap(stored.bank_file, np.uint8, "r")).reshape(-1, bands + 1)
        with np.load(stored.takes_file) as takes:
            used = with_validation | ~takes["validation"]
            columns = [takes[name][used] for name in ("labels", "knots", "bounds")]
        return cls(frames, range(*stored.speech), range(*stored.noise), *columns)

    @cached_property
    def rhythms(self) -> np.ndarray:
        """For each take, the share of its knots that it has passed at even steps of time."""
        shares = np.linspace(0, 1, self.knots.shape[1])
        rising = self.knots + 1e-3 * shares
        return np.array([np.interp(np.linspace(row[0], row[-1], len(row)), row, shares) for row in rising])

    def levels(self, script: np.ndarray) -> np.ndarray:
        """Of these frames, in float32, where 0 is the loudest band near each."""
        frames = self.frames.take(script, axis=0)
        return np.subtract(frames[..., :-1], frames[..., -1:], dtype=np.float32)
