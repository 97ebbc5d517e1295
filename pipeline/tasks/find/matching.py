"""Which points are right: those that lie in a box of their class that no other point has taken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.tasks.find.answer import Finder, Points
from pipeline.tasks.find.grid import centres, sides


class Matches(NamedTuple):
    right: np.ndarray  # for each point
    found: np.ndarray  # for each box


def match(points: np.ndarray, boxes: np.ndarray) -> Matches:
    """`points` have a row of x, y and the class, the surest first. Each takes the free box that it is
    most central in, so whether a point is right never depends on a less sure one.
    """
    right, found = np.zeros(len(points), bool), np.zeros(len(boxes), bool)
    away = np.abs(points[:, None, :2] - centres(boxes)) / (sides(boxes) / 2).clip(1e-9)
    fits = (away.max(axis=-1, initial=0) <= 1) & (points[:, None, 2] == boxes[:, 4])
    for index in np.flatnonzero(fits.any(axis=1)):
        if len(free := np.flatnonzero(fits[index] & ~found)):
            right[index] = found[free[np.square(away[index, free]).sum(axis=-1).argmin()]] = True
    return Matches(right, found)


def tallies(finder: Finder, points: Sequence[Points], boxes: Sequence[np.ndarray]) -> np.ndarray:
    """Photos x classes x three counts: the right points, all points, and the objects."""
    counted = np.zeros((len(boxes), len(finder.labels), 3), int)
    for counts, said, truth in zip(counted, points, boxes, strict=True):
        right = match(said.rows(finder.grid), truth).right
        for column, classes in enumerate((said.classes[right], said.classes, truth[:, 4].astype(int))):
            counts[:, column] = np.bincount(classes, minlength=len(finder.labels))
    return counted


def f1_of(counts: np.ndarray) -> np.ndarray:
    """From the three counts on the last axis. With nothing to find and nothing found, it is 1."""
    both = counts[..., 1] + counts[..., 2]
    return np.where(both, 2 * counts[..., 0] / np.maximum(both, 1), 1)
