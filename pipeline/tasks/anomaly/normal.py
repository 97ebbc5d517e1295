"""Which samples are normal, and how the faults are kept apart from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.data.splitting import Sample, Splits
from pipeline.data.store import Split
from pipeline.results.data import Stored
from pipeline.tasks.anomaly.labels import is_normal
from pipeline.tasks.anomaly.results import HeldOut, Outlier

_SUSPECTS, _OF_ONE_FILE = 8, 2

Division = tuple[Splits, list[Sample]]


def divide_normal(
    samples: list[Sample], states: list[str], divide: Callable[[list[Sample]], Division]
) -> Division:
    """So that a test of faults alone is still given normal samples to compare them with."""
    splits, leaked = divide([sample for sample in samples if is_normal(sample.entry.label, states)])
    if splits["test"]:  # or it stays empty, and the data is divided otherwise or refused as too little
        splits["test"] += [sample for sample in samples if not is_normal(sample.entry.label, states)]
    return splits, leaked


def are_normal(test: Split, states: list[str]) -> np.ndarray:
    return np.array([is_normal(origin.label, states) for origin in test.origins])


@dataclass(frozen=True)
class Pool:
    """The training and validation samples together, since every one of them is held out in turn."""

    splits: dict[str, Split]
    places: list[tuple[str, int]]  # a split and a row, by file and time

    @classmethod
    def of(cls, stored: Stored) -> "Pool":
        splits = {name: stored.split(name) for name in ("train", "val")}
        order = sorted(
            (origin.file, origin.start_s, name, row)
            for name, split in splits.items()
            for row, origin in enumerate(split.origins)
        )
        return cls(splits, [(name, row) for _, _, name, row in order])

    def spread(self, most: int) -> "Pool":
        """Up to so many of them, evenly spread."""
        count = min(most, len(self.places))
        return Pool(self.splits, [self.places[index * len(self.places) // count] for index in range(count)])

    def at_most(self, most: int) -> "Pool":
        """The same, and the user is told."""
        if len(self.places) > most:
            print(f"It learns from {most:,} of the {len(self.places):,} normal samples, evenly spread.")
        return self.spread(most)

    @property
    def groups(self) -> list[str]:
        return [self.splits[name].origins[row].group for name, row in self.places]

    def inputs(self) -> np.ndarray:
        return np.stack([self.splits[name].images[row] for name, row in self.places])

    def suspects(self, scores: np.ndarray, evidence: np.ndarray) -> Iterator[Outlier]:
        files: list[str] = []
        for index in np.argsort(-scores, kind="stable").tolist():
            name, row = self.places[index]
            if len(files) == _SUSPECTS:
                return
            if files.count(file := self.splits[name].origins[row].file) < _OF_ONE_FILE:
                files.append(file)
                yield Outlier(
                    split=name,
                    row=row,
                    file=self.splits[name].names[row],
                    score=round(scores[index], 2),
                    evidence=evidence[index].ravel().astype(float).round(2).tolist(),
                )


def in_words(held_out: HeldOut, samples: str) -> Iterator[str]:
    """What a user has to know of the threshold. `samples` is their noun."""
    rate = f"{100 * held_out.false_alarms:.3g}%"
    if held_out.independent < held_out.needed:
        yield (
            f"There are too few normal {samples} to know that the false alarms are {rate}: "
            f"that takes {held_out.needed:,} separate ones, and there are {held_out.independent:,}."
        )
    if held_out.too_few_groups:
        yield (
            "There are too few separate files to know how much normal varies from one occasion to the next. "
            "Give five or more, made at different times."
        )
