"""The normal states of a machine, and a window's distance from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.results.arrays import Arrays
from pipeline.tasks.anomaly.signals.features import Features

NEIGHBOURS = 3  # of a state, whose distances tell how far it reaches
MOST_REACH = 2

_STATES = (8, 24)
_STATE_BYTES = 2048  # all of their differences from a window are in RAM at once


@dataclass(frozen=True)
class States(Arrays):
    centres: np.ndarray  # states x features, in whole levels
    weights: np.ndarray  # views x features. Times the differences from a centre, 1 is a view's limit
    usual: np.ndarray  # each view's mean distance, for windows that were held out

    def over(self, threshold: float) -> "States":
        """The same, with scores that are 1 at that threshold."""
        return States(self.centres, self.weights / threshold, self.usual / threshold)

    @cached_property
    def blended(self) -> np.ndarray:
        """The whole counts half in every view, since a real fault seldom changes one thing alone."""
        return (self.weights + self.weights[0]) / 2

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """From each row to each state, in the view in which they are farthest apart."""
        return np.stack(
            [(np.abs(rows - centre) @ self.blended.T).max(axis=1) for centre in self.centres], axis=1
        )

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return (self.distances(rows) / self.reaches).min(axis=1)

    def differences(self, rows: np.ndarray) -> np.ndarray:
        """From the state that gives each its score."""
        return rows - self.centres[(self.distances(rows) / self.reaches).argmin(axis=1)]

    @cached_property
    def reaches(self) -> np.ndarray:
        """From a half to 2. Where states lie far apart, the machine is likely to run between them too."""
        apart = np.sort(self.distances(self.centres), axis=1)[:, : NEIGHBOURS + 1].sum(axis=1)
        usual = np.median(apart)
        return np.minimum(MOST_REACH, (1 + apart / usual) / 2) if usual else np.ones(len(apart))


def most_states(features: Features) -> int:
    return int(np.clip(_STATE_BYTES // features.count, *_STATES))
