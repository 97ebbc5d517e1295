"""What the teacher's embeddings say about labels."""

from dataclasses import dataclass

import numpy as np

from pipeline.teacher.asking import unit_length
from pipeline.training.regression import Linear, classifier, softmax

_LEAST_SKILL = 0.25  # of the way from guessing to being always right
_DOUBTED = 0.5  # a label is suspect when another class is at least this many times as likely
_NEIGHBOURS, _PHOTOS_A_NEIGHBOUR = 10, 20  # a class needs that many photos for each one
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Judgement:
    """Of each labelled photo, by a teacher that knows the labels of the others."""

    labels: np.ndarray
    scores: np.ndarray

    @property
    def judged(self) -> np.ndarray:
        """The only photo of its class cannot be recognised from others."""
        return np.flatnonzero(np.bincount(self.labels)[self.labels] > 1)

    @property
    def accuracy(self) -> float | None:
        return float(self._right.mean()) if len(self.judged) else None

    @property
    def is_useful(self) -> bool:
        """Whether it is well above guessing, with every class counting alike. Untested, it is trusted."""
        labels = self.labels[self.judged]
        recalls = [self._right[labels == label].mean() for label in np.unique(labels)]
        guessing = 1 / self.scores.shape[1]
        return not recalls or bool(np.mean(recalls) >= guessing + _LEAST_SKILL * (1 - guessing))

    def suspects(self) -> list[tuple[int, int]]:
        """Each doubted photo with the likeliest other class, the likeliest wrong label first."""
        own = np.take_along_axis(self.scores, self.labels[:, None], 1)[:, 0]
        others = np.where(self.labels[:, None] == np.arange(self.scores.shape[1]), -1, self.scores)
        odds = others.max(axis=1) / own.clip(1e-12)
        doubted = sorted((row for row in self.judged if odds[row] > _DOUBTED), key=lambda row: -odds[row])
        return [(int(row), int(others[row].argmax())) for row in doubted]

    @property
    def _right(self) -> np.ndarray:
        return (self.scores.argmax(axis=1) == self.labels)[self.judged]


def judge(embeddings: np.ndarray, labels: np.ndarray, outputs: int) -> Judgement:
    return Judgement(labels, softmax(head(embeddings, labels, outputs).held_out))


def head(embeddings: np.ndarray, labels: np.ndarray, outputs: int) -> Linear:
    """From embeddings to logits. How many photos of a class were labelled says nothing of the next photo."""
    return classifier(embeddings, np.eye(outputs)[labels], 1 / np.bincount(labels)[labels])


def among_neighbours(embeddings: np.ndarray, outputs: int) -> np.ndarray:
    """Each photo's embedding as the mean of its nearest ones, so that a few labels reach further."""
    count = 1 + min(_NEIGHBOURS, len(embeddings) // (_PHOTOS_A_NEIGHBOUR * outputs))
    means = []
    for start in range(0, len(embeddings), _ROWS_AT_ONCE):
        likeness = embeddings[start : start + _ROWS_AT_ONCE] @ embeddings.T
        means.append(embeddings[np.argpartition(-likeness, count - 1)[:, :count]].mean(axis=1))
    return unit_length(np.concatenate(means))
