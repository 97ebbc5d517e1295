"""Shares with their intervals, and whether a difference is luck."""

import math
from statistics import NormalDist

import numpy as np

from pipeline.results.evaluate import Accuracy


def accuracy(predicted: np.ndarray, labels: np.ndarray) -> Accuracy:
    """With Wilson's 95% interval, which stays honest on few images and near 0 or 1."""
    count, share = len(labels), float(np.mean(predicted == labels))
    z = NormalDist().inv_cdf(0.975)
    centre = (count * share + z**2 / 2) / (count + z**2)
    margin = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return Accuracy(accuracy=share, interval=(max(centre - margin, 0.0), min(centre + margin, 1.0)))


def chance_of_luck(won: int, lost: int) -> float:
    """McNemar's exact test: how often two equally good models would differ as much on the same samples."""
    return min(1.0, 2 * sum(math.comb(won + lost, k) for k in range(min(won, lost) + 1)) / 2 ** (won + lost))
