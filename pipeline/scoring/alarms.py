"""False alarms an hour at each threshold of a stream's detector, and the threshold for a rate."""

import math
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from stm32_export.frontends.signal.detector import Detector

HIGHEST_PERCENT = 99

_TAIL = 20  # false alarms: enough to count, and the ones to which a lower rate is fitted
_FEWEST_TO_FIT = 5
_MOST_AN_HOUR = 100  # lower thresholds are of no use, and slow to count


class Alarms(BaseModel):
    """What a detector made of sound that holds no event."""

    hours: float
    counts: dict[int, int]  # by percent, from the highest down; a lower threshold never has fewer

    def count(self, percent: int) -> int:
        """Under the lowest threshold that was counted there are at least so many."""
        return self.counts[max(percent, min(self.counts))]

    def expected(self, percent: int) -> float:
        """An hour, in more sound of this sort. It errs high, and is never under the rate that was counted.

        A few false alarms say little of their rate. But the log-odds of the strongest have a tail that falls
        about exponentially, so the rate follows from how far the `_TAIL` strongest stand above the others.
        """
        # In a minute of sound, the weaker half of all its peaks is no tail.
        tail = min(_TAIL, self.counts[1] // 2) if 1 in self.counts else _TAIL
        start = max((p for p, count in self.counts.items() if count >= tail), default=min(self.counts))
        fitted = self.counts[start]
        if percent <= start or fitted < _FEWEST_TO_FIT:
            return self.count(percent) / self.hours
        above = np.arange(start, HIGHEST_PERCENT + 1)
        mean_excess = np.trapezoid([self.counts[p] for p in above.tolist()], _log_odds(above)) / fitted
        scale = mean_excess * (1 + 1 / math.sqrt(fitted))  # one standard error more
        rise = float(_log_odds(percent) - _log_odds(start))
        return max(self.count(percent), fitted * math.exp(-rise / scale)) / self.hours

    def percent_for(self, rate: float, lowest: int = 1) -> int:
        """The lowest threshold that is expected to keep to so many an hour, or else the highest of all."""
        percents = range(max(lowest, min(self.counts)), HIGHEST_PERCENT + 1)
        return next((percent for percent in percents if self.expected(percent) <= rate), HIGHEST_PERCENT)

    def interval(self, percent: int) -> tuple[float, float]:
        """The exact 95% interval of the rate, from the count alone."""
        from scipy.special import gammaincinv  # slow to import

        count = self.count(percent)
        low, high = gammaincinv(count, 0.025) if count else 0, gammaincinv(count + 1, 0.975)
        return float(low / self.hours), float(high / self.hours)


def count_alarms(scores: np.ndarray, detector: Detector, hours: float) -> Alarms:
    """From a row of the classes' int8 scores for each hop of so many hours. The detector's percent varies."""
    counts, most = {}, 0
    for percent in range(HIGHEST_PERCENT, 0, -1):
        trying = replace(detector, percent=percent)
        counts[percent] = most = max(most, len(trying.firings(scores[_stirring(scores, trying)])))
        if most > max(_TAIL, _MOST_AN_HOUR * hours):
            break
    return Alarms(hours=hours, counts=counts)


def hours_to_show(rate: float) -> float:
    """With no false alarm in so many hours, the rate's interval lies under `rate`."""
    return -math.log(0.025) / rate


def _stirring(scores: np.ndarray, detector: Detector) -> np.ndarray:
    """Marks the hops that can change what fires. Between them the detector is at rest, and learns nothing."""
    live = np.delete(scores, detector.idle, axis=1).max(axis=1, initial=-128).astype(int) + 128
    warm = np.convolve(200 * live >= 256 * detector.percent, np.ones(2 * detector.smoothing + detector.pause))
    return warm[detector.smoothing - 1 :][: len(scores)] > 0


def _log_odds(percent: int | np.ndarray) -> np.ndarray:
    return np.log(percent / (100 - percent))
