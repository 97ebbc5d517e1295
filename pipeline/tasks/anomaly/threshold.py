"""The threshold, from the scores of normal samples that were held out in turn."""

import math
from collections.abc import Sequence

import numpy as np

_TAIL = 0.2  # the share of the scores that an extrapolation goes by
# The windows of one recording are alike, so a few recordings seldom hold the extreme of the next. On four
# sets, nested cross-validation gave 2.4% false alarms for 1% without this margin.
_MARGIN, _FEWEST_RECORDINGS = 0.75, 3
_FAR, _FEWEST_ALIKE = 2, 3  # times the median score, and groups
_LEAST = 0.25  # of a limit. Below it, rounding would decide


def folds_of(groups: Sequence[str], most: int) -> np.ndarray:
    """A fold for each sample. Neighbouring names stay together, since they were likely made together."""
    names, numbers = np.unique(groups, return_inverse=True)
    return numbers * min(most, len(names)) // len(names)


def rare_groups(scores: np.ndarray, groups: np.ndarray) -> list[str]:
    """Several that score far above the rest may be one normal state, which lay in a single fold."""
    far = np.unique(groups[scores > _FAR * np.median(scores)]).tolist()
    return far if len(far) >= _FEWEST_ALIKE else []


def margin_for(recordings: int) -> float:
    """What a threshold is multiplied by."""
    return 1 + _MARGIN / max(recordings, _FEWEST_RECORDINGS)


def threshold_of(held_out: np.ndarray, false_alarms: float) -> float:
    """At most that share of the scores lie above it.

    If they are too few to reach so far into their tail, the tail is taken to go on falling exponentially.
    """
    threshold = np.quantile(held_out, 1 - false_alarms, method="higher")
    if len(held_out) * false_alarms < 1 and false_alarms < _TAIL:
        start = np.quantile(held_out, 1 - _TAIL)
        excess = np.mean(held_out[held_out >= start] - start)
        threshold = max(threshold, start + excess * math.log(_TAIL / false_alarms))
    return max(float(threshold), _LEAST)
