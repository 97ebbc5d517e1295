"""From a stream of scores to events. model_detect in templates/detector.c.j2 fires at the same hops."""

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
        full = 256 * self.smoothing
        firings: list[Firing] = []
        active = None
        for hop, sums in enumerate(100 * (totals[self.smoothing :] - totals[: -self.smoothing])):
            if active is not None and 2 * sums[active] < self.percent * full:
                active = None
            best = int(sums.argmax())
            paused = firings and hop - firings[-1].hop <= self.pause
            if not paused and best != active and best not in self.idle and sums[best] >= self.percent * full:
                firings.append(Firing(hop, hop, best, int(sums[best] + full // 2) // full))
                active = best
            elif active is not None:
                firings[-1] = firings[-1]._replace(last_hop=hop)
        return firings
