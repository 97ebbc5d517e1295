"""Learning on the chip. templates/learning.c.j2 gives the same integers.

A unit learns its own states, and widens the views in which it is less steady than the laptop's recordings.
Levels and distances have 8 fractional bits here, so that a distance of 256 is the threshold.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.states import MOST_REACH, NEIGHBOURS, States, most_states
from pipeline.tasks.anomaly.verdict import THRESHOLD

ONE = 256
WEIGHT_BITS = 14
MOST_MEMBERS = 16  # a state counts no more, or after long learning it would swallow a new one
MOST_AVERAGED = 1024  # windows, in a view's mean distance
WIDENING = 3  # a view's limit is about so many times its mean distance
FARTHEST = 8191  # distances stop here, so that their squares fit 32 bits


@dataclass(frozen=True, eq=False)
class Learning:
    """What the chip is told by the laptop."""

    features: Features
    states: States  # of which it takes the weights, and the views' usual distances

    @property
    def most_states(self) -> int:
        return most_states(self.features)

    @cached_property
    def whole_weights(self) -> np.ndarray:
        """Whole numbers as floats, whose products are exact and quick."""
        return np.rint(self.states.weights * 2**WEIGHT_BITS)

    @cached_property
    def whole_usual(self) -> np.ndarray:
        return np.rint(self.states.usual * ONE).astype(int)

    @property
    def terms(self) -> np.ndarray:
        """The views and the features of the weights that are not zero."""
        return np.argwhere(self.whole_weights)

    @property
    def normal_bytes(self) -> int:
        """Of a model_normal."""
        states = (self.most_states + 1) * (2 * self.features.count + 4)
        return 12 + 4 * len(self.whole_usual) + -(-states // 4) * 4

    def template_values(self) -> dict[str, object]:
        views, places = self.terms.T
        return {
            "places": places,
            "weights": self.whole_weights[views, places].astype(int),
            "ends": np.bincount(views, minlength=len(self.whole_usual)).cumsum(),
            "usual": self.whole_usual,
            "constants": {
                "ONE": ONE,
                "WEIGHT_BITS": WEIGHT_BITS,
                "MOST_MEMBERS": MOST_MEMBERS,
                "MOST_AVERAGED": MOST_AVERAGED,
                "WIDENING": WIDENING,
                "FARTHEST": FARTHEST,
                "NEIGHBOURS": NEIGHBOURS,
                "MOST_REACH": MOST_REACH,
            },
        }


class Normal:
    """A model_normal. Its rows are those of Features.of."""

    def __init__(self, learning: Learning) -> None:
        self._learning, self._windows = learning, 0
        self._centres = np.zeros((0, learning.features.count), int)
        self._members = np.zeros(0, int)
        self._wander = np.zeros(len(learning.whole_usual), int)  # each view's mean distance, with 8 more bits

    def learn(self, row: np.ndarray) -> None:
        if self._windows:
            nearest = self._centres[self._distances(row * ONE).argmin()]
            seen = np.minimum(self._views(row * ONE, nearest), self._limits) * ONE
            count = min(self._windows, MOST_AVERAGED)
            self._wander = (self._wander * (count - 1) + seen + count // 2) // count
        self._windows += 1
        self._centres, self._members = np.vstack([self._centres, row * ONE]), np.append(self._members, 1)
        if len(self._centres) > self._learning.most_states:
            self._merge_nearest_two()

    def scores(self, rows: np.ndarray) -> np.ndarray:
        apart = np.sort(self._distances(self._centres[:, None]), axis=1)[:, : NEIGHBOURS + 1].sum(axis=1)
        usual = np.sort(apart)[len(apart) // 2]
        reaches = np.minimum(MOST_REACH * ONE, (apart + usual) * (ONE // 2) // usual) if usual else ONE
        return np.array([(self._distances(row * ONE) * THRESHOLD // reaches).min() for row in rows])

    def _merge_nearest_two(self) -> None:
        """By Ward's measure, which is the spread that joining them adds."""
        firsts, seconds = np.triu_indices(len(self._centres), 1)
        a, b, apart = self._members[firsts], self._members[seconds], self._distances(self._centres[:, None])
        best = (apart[firsts, seconds] ** 2 // (a + b) * a * b).argmin()
        kept, gone, total = firsts[best], seconds[best], a[best] + b[best]
        sums = self._centres[kept] * a[best] + self._centres[gone] * b[best]
        self._centres[kept], self._members[kept] = (sums + total // 2) // total, min(total, MOST_MEMBERS)
        self._centres[gone], self._members[gone] = self._centres[-1], self._members[-1]
        self._centres, self._members = self._centres[:-1], self._members[:-1]

    @property
    def _limits(self) -> np.ndarray:
        beyond = (self._wander // ONE - self._learning.whole_usual).clip(0)
        return np.minimum(ONE + WIDENING * beyond, FARTHEST)

    def _views(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (np.abs(a - b) @ self._learning.whole_weights.T).astype(int) >> WEIGHT_BITS

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """To each state."""
        views = self._views(points, self._centres) * ONE // self._limits
        return np.minimum((views.max(axis=-1) + views[..., 0]) // 2, FARTHEST)
