"""Where the model goes wrong: its surest mistakes, and the classes that it mixes up."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.data.store import Split
from pipeline.inputs.kind import Exhibit
from pipeline.report.media import embedded

_PICTURES = 12
_MATRIX_CLASSES = 24  # more do not fit across a page


@dataclass(frozen=True)
class Dispute:
    """A sample for which a model gives another class than its label."""

    file: str
    label: str
    answer: str
    confidence: float
    picture: str  # a data URL
    sound: str | None  # likewise

    @classmethod
    def showing(cls, exhibit: Exhibit, file: str, label: str, answer: str, confidence: float) -> Self:
        return cls(file, label, answer, confidence, *embedded(exhibit))


def worst_mistakes(
    test: Split, scores: np.ndarray, classes: list[str], exhibit: Callable[[int], Exhibit]
) -> list[Dispute]:
    """The surest wrong answers. Each class has its turn first, so that one cannot fill the page."""
    answers, confidence = scores.argmax(axis=1), scores.max(axis=1)
    wrong = sorted(np.flatnonzero(answers != test.labels).tolist(), key=lambda index: -confidence[index])
    seen: Counter[int] = Counter()
    turns = {}
    for index in wrong:
        turns[index] = seen[test.labels[index]]
        seen[test.labels[index]] += 1
    shown = set(sorted(wrong, key=turns.__getitem__)[:_PICTURES])
    return [
        Dispute.showing(
            exhibit(index),
            test.names[index],
            classes[test.labels[index]],
            classes[answers[index]],
            float(confidence[index]),
        )
        for index in wrong
        if index in shown
    ]


def matrix_classes(confusion: list[list[int]]) -> list[int]:
    """The classes that the matrix shows: all, or of very many, those in the most mistakes."""
    counts = np.array(confusion)
    involved = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    return sorted(np.argsort(-involved, kind="stable")[:_MATRIX_CLASSES].tolist())
