"""Shares with their intervals, and whether a difference is luck.

The windows of one recording, or the files of one person, are no separate trials. So both count groups.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from pipeline.results.evaluate import Accuracy

_Z = NormalDist().inv_cdf(0.975)


def accuracy(predicted: np.ndarray, labels: np.ndarray, groups: Sequence[str] | None = None) -> Accuracy:
    """With Wilson's 95% interval, which stays honest on few samples and near 0 or 1."""
    right = predicted == labels
    count, share = len(right) if groups is None else _trials(right, groups), float(np.mean(right))
    centre = (count * share + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    return Accuracy(accuracy=share, interval=(max(centre - margin, 0.0), min(centre + margin, 1.0)))


def _trials(right: np.ndarray, groups: Sequence[str]) -> float:
    """How many independent samples would tell as much, after Korn and Graubard (1998).

    That is one a group if groups are right or wrong as a whole, and more if mistakes are spread over them.
    """
    sizes, share = _by_group(np.ones(len(right)), groups), right.mean()
    whole = (sizes**2).sum() / len(right)  # the samples that one trial is worth, if groups go as a whole
    rarer = min(right.sum(), (~right).sum())
    if len(sizes) in (1, len(right)) or not rarer:
        return len(right) / whole
    scatter = (_by_group(right - share, groups) ** 2).sum() * len(sizes) / (len(sizes) - 1)
    seen = max(1, scatter / (len(right) * share * (1 - share))) * (stdtrit(len(sizes) - 1, 0.975) / _Z) ** 2
    # A handful of mistakes says little of how they are spread, so the worst case counts as one more.
    return len(right) / min(whole, (rarer * seen + whole) / (rarer + 1))


def chance_of_luck(gains: np.ndarray, groups: Sequence[str]) -> float:
    """How often two equally good models would differ as much: each group's gain could as well be a loss.

    `gains` is 1, 0 or -1 for each sample. With one sample a group, this is McNemar's exact test.
    """
    sums = _by_group(gains, groups).astype(int)
    chances = np.ones(1)  # of each total that the groups which gain can have
    for size in np.abs(sums[sums != 0]):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(1.0, 2 * float(chances[: min(sums[sums > 0].sum(), -sums[sums < 0].sum()) + 1].sum()))


def _by_group(values: np.ndarray, groups: Sequence[str]) -> np.ndarray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)
