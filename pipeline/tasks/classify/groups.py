"""Scores by person or machine, and who is in each split."""

from collections.abc import Sequence

import numpy as np

from pipeline.data.store import Split
from pipeline.results.data import Stored
from pipeline.tasks.classify.results import ByGroup, GroupScore


def by_group(stored: Stored, classes: int, right: np.ndarray) -> ByGroup | None:
    """`right` has a row for each test sample. None if the groups are mere files."""
    if not stored.grouped:
        return None
    people = {name: _people(stored.split(name), classes) for name in ("train", "val", "test")}
    members = {name: sorted(set(some) - {""}) for name, some in people.items()}
    return ByGroup(members=members, test=group_scores(right, people["test"]))


def group_scores(right: np.ndarray, people: Sequence[str]) -> list[GroupScore]:
    """The worst first. A sample of nobody has an empty name, and is left out."""
    names, numbers, counts = np.unique(people, return_inverse=True, return_counts=True)
    shares = np.bincount(numbers, right) / counts
    rows = sorted(zip(shares.tolist(), names.tolist(), counts.tolist(), strict=True))
    return [GroupScore(group=name, samples=count, accuracy=share) for share, name, count in rows if name]


def _people(split: Split, classes: int) -> list[str]:
    return [
        origin.group if origin.group != origin.file and label < classes else ""
        for origin, label in zip(split.origins, split.labels, strict=True)
    ]
