"""A steady state from a stream of scores. model_state in templates/tracker.c.j2 holds the same states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

DEFAULT_EVIDENCE = 256
UNKNOWN = -1


@dataclass(frozen=True)
class Tracker:
    """Page's cumulative sum: a class takes over once its lead over the state has added up to `evidence`."""

    classes: int
    outputs: int  # one more, if the model can say "none of these"
    evidence: int = DEFAULT_EVIDENCE  # in 256ths

    @property
    def buffer_bytes(self) -> int:
        """Of a model_tracker."""
        return 4 * (1 + self.outputs)

    @property
    def instructions(self) -> int:
        return 60 + 20 * self.outputs

    def states(self, outputs: np.ndarray) -> np.ndarray:
        """The state after each row of int8 outputs."""
        return np.array(list(map(Tracking(self).next, outputs[:, : self.outputs].tolist())), int)


class Tracking:
    """A tracker at work on one stream, a hop at a time."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._held, self._leads = tracker, UNKNOWN, [0] * tracker.outputs

    def next(self, scores: Sequence[int]) -> int:
        tracker = self._tracker
        rival = 256 // tracker.outputs - 128 if self._held == UNKNOWN else scores[self._held]
        self._leads = [max(0, lead + score - rival) for lead, score in zip(self._leads, scores, strict=True)]
        if (most := max(self._leads)) >= tracker.evidence:
            self._held, self._leads = self._leads.index(most), [0] * tracker.outputs
        return self._held if self._held < tracker.classes else UNKNOWN
