"""From a stream of scores to events. model_detect in templates/detector.c.j2 fires at the same hops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Firing(NamedTuple):
    hop: int
    last_hop: int  # before the class faded, or another fired
    label: int
    percent: int


@dataclass(frozen=True)
class Detector:
    smoothing: int  # hops whose scores are averaged
    percent: int  # an average that reaches it fires; the class can fire again once it is under half of it
    pause: int  # hops after an event in which nothing fires
    idle: tuple[int, ...] = ()  # classes that never fire

    def buffer_bytes(self, classes: int) -> int:
        """Of a model_detector."""
        return -(-(12 + self.smoothing * classes) // 4) * 4

    def instructions(self, classes: int) -> int:
        return 10 * (self.smoothing + 2) * classes

    def firings(self, scores: np.ndarray) -> list[Firing]:
        """From a row of the classes' int8 scores for each hop."""
        totals = np.cumsum(np.pad(scores.astype(np.int64) + 128, ((self.smoothing, 0), (0, 0))), axis=0)
        detection = Detection(self)
        for sums in (totals[self.smoothing :] - totals[: -self.smoothing]).tolist():
            detection.next(sums)
        return detection.firings


class Detection:
    """A detector at work on one stream, a hop at a time."""

    def __init__(self, detector: Detector) -> None:
        self.firings: list[Firing] = []
        self._detector, self._hop = detector, -1
        self._active: int | None = None

    def next(self, sums: Sequence[int]) -> Firing | None:
        """From each class's score in 256ths, summed over the hops that are averaged. Gives what fires now."""
        detector, firings, full = self._detector, self.firings, 256 * self._detector.smoothing
        self._hop += 1
        if self._active is not None and 200 * sums[self._active] < detector.percent * full:
            self._active = None
        best = sums.index(max(sums))
        paused = firings and self._hop - firings[-1].hop <= detector.pause
        new = best != self._active and best not in detector.idle
        if new and not paused and 100 * sums[best] >= detector.percent * full:
            firings.append(Firing(self._hop, self._hop, best, (100 * sums[best] + full // 2) // full))
            self._active = best
            return firings[-1]
        if self._active is not None:
            firings[-1] = firings[-1]._replace(last_hop=self._hop)
        return None
