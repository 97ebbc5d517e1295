"""What the teacher's embeddings say about labels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.teacher.asking import unit_length
from pipeline.training.ridge import Linear, classifier, softmax

_LEAST_SKILL = 0.25  # of the way from guessing to being always right
# Most labels are right, so where the teacher merely prefers another class, it is the teacher that errs.
_ODDS_AGAINST = 10
_NEIGHBOURS, _PHOTOS_A_NEIGHBOUR = 10, 20  # a class needs that many photos for each one
_ROWS_AT_ONCE = 1024
_FOLDS = 10
_TEMPERATURES = np.geomspace(1, 20, 60)


@dataclass(frozen=True)
class Judgement:
    """Of each labelled photo, by a teacher that knows the labels of the others."""

    labels: np.ndarray
    scores: np.ndarray
    knowable: np.ndarray  # whether the others had a photo of its class
    classes: int  # a label beyond them is a negative's

    @property
    def judged(self) -> np.ndarray:
        """Negatives are easy to tell from the classes, and would flatter the teacher."""
        return np.flatnonzero(self.knowable & (self.labels < self.classes))

    @property
    def accuracy(self) -> float | None:
        return float(self._right.mean()) if len(self.judged) else None

    @property
    def skill(self) -> float:
        """From 0 for guessing to 1 for always right, every class counting alike. Untested, it is trusted."""
        labels, guessing = self.labels[self.judged], 1 / self.classes
        recalls = [self._right[labels == label].mean() for label in np.unique(labels)]
        return float((np.mean(recalls) - guessing) / (1 - guessing)) if recalls else 1

    @property
    def is_useful(self) -> bool:
        return self.skill >= _LEAST_SKILL

    def suspects(self) -> list[tuple[int, int]]:
        """Each doubted photo with the likeliest other class, the likeliest wrong label first."""
        own = np.take_along_axis(self.scores, self.labels[:, None], 1)[:, 0]
        others = np.where(self.labels[:, None] == np.arange(self.scores.shape[1]), -1, self.scores)
        odds = others.max(axis=1) / own.clip(1e-12)
        likely_wrong = self.knowable & (odds > _ODDS_AGAINST) & (others.max(axis=1) > 0.5)
        doubted = sorted(np.flatnonzero(likely_wrong), key=lambda row: -odds[row])
        return [(int(row), int(others[row].argmax())) for row in doubted]

    def confidences(self, logits: np.ndarray) -> np.ndarray:
        """In each row's likeliest class, softened until their mean is no more than the test has shown.

        A teacher that is right on a few photos takes itself for always right, which hides its doubts.
        """
        shown = (self._right.sum() + 1) / (len(self.judged) + 2)  # Laplace's rule of succession
        for temperature in _TEMPERATURES:
            if (shares := softmax(logits / temperature).max(axis=1)).mean() <= shown:
                break
        return shares

    @property
    def _right(self) -> np.ndarray:
        return (self.scores[:, : self.classes].argmax(axis=1) == self.labels)[self.judged]


def judge(
    embeddings: np.ndarray, labels: np.ndarray, classes: int, families: Sequence[Hashable] = ()
) -> Judgement:
    """Photos of one family, such as the frames of a video, would vouch for each other, so they are left out
    together."""
    outputs = max(classes, labels.max() + 1)
    if len(set(families)) == len(families):
        scores = softmax(head(embeddings, labels, outputs).held_out)
        return Judgement(labels, scores, np.bincount(labels)[labels] > 1, classes)

    # In the order of the labels, so that each class's families are dealt to different folds.
    in_order = dict.fromkeys(families[row] for row in np.argsort(labels, kind="stable"))
    fold_of = {family: number % _FOLDS for number, family in enumerate(in_order)}
    folds = np.array([fold_of[family] for family in families])
    scores, knowable = np.zeros((len(labels), outputs)), np.zeros(len(labels), bool)
    for fold in np.unique(folds):
        out = folds == fold
        if len(np.unique(labels[~out])) > 1:
            scores[out] = softmax(head(embeddings[~out], labels[~out], outputs)(embeddings[out]))
            knowable[out] = np.isin(labels[out], labels[~out])
    return Judgement(labels, scores, knowable, classes)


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
