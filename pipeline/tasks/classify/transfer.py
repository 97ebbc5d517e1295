"""What one training takes over from trained weights and from a teacher. The fewer samples, the more."""

from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.tasks.classify.fine_tuning import (
    HeadInputs,
    early_layers_frozen,
    ends_in_dense,
    features_of,
    move_head,
)
from pipeline.tasks.classify.teaching.imitation import Imitation
from pipeline.tasks.classify.teaching.lessons import LABEL_SHARE, Lessons
from pipeline.training.batches import Batches, Rows
from pipeline.training.resolution import Epoch
from pipeline.training.ridge import classifier, regress, softmax

_SCARCE = 300  # samples. With ten times as many, scarcity is a tenth
_FROZEN_SHARE = 0.4  # of a trained backbone's weights, times the scarcity
_TEACHERS_SHARE = 0.75  # of the last head at least, times the scarcity
_ENOUGH_FOR_A_HEAD = 1000  # samples
_SKILL_FOR_A_HEAD = 0.5  # a weaker teacher may see less than the model has learnt from the labels
_SKILL_TO_RELY_ON = 0.8
_TEMPERATURE = 3  # softened so, the teacher's answer also tells which other classes a view is like
_ROWS_FOR_A_START, _ROWS_FOR_A_HEAD = 768, 2400


@dataclass(frozen=True)
class Transfer:
    model: keras.Model
    batches: Batches
    size: tuple[int, int]
    new_head: tuple[str, ...]  # untrained layers on a trained backbone
    lessons: Lessons | None
    negatives: int = 0  # among the samples
    skill: float = 0  # the teacher's; 0 where the model must keep the head that it trains

    @property
    def untrained(self) -> list[str]:
        """The layers of the new head that `start` leaves random."""
        return [name for name in self.new_head if not (self._starts_head and name == self._head.name)]

    @property
    def label_share(self) -> float:
        """How much of a target is a label. The teacher's part is soft already, and needs no smoothing."""
        return LABEL_SHARE * (1 - self.reliance) if self.lessons else 1

    def freezing(self, wanted: bool) -> AbstractContextManager[None]:
        share = _FROZEN_SHARE * self._scarcity if wanted and self.new_head else 0
        return early_layers_frozen(self.model, self.new_head, share)

    def start(self) -> Imitation | None:
        """Starts a new head and the teacher's loss from regressions on the model's features.

        A random head's first gradients would undo what the backbone knows.
        """
        if not (self._starts_head or (self.lessons and ends_in_dense(self.model))):
            return None
        if self.lessons:
            soft = softmax(self.lessons.logits / _TEMPERATURE)
            shares = (1 - self.reliance) * self.lessons.targets + self.reliance * soft
            self.batches.targets = np.hstack([shares, self.lessons.embeddings], dtype=np.float32)
        features = self._features(self.batches.targets, _ROWS_FOR_A_START, learning=True)
        shares, embeddings = np.hsplit(features.targets, [self._head.units])
        if self._starts_head:
            move_head(self._head, classifier(features.values, shares), share=1)
        return Imitation(features.layer, features.values, embeddings) if self.lessons else None

    def adopt_teachers_head(self) -> bool:
        """Returns whether it did. A head that was trained on few photos knows just those photos."""
        if not (self.lessons and self._takes_teachers_head):
            return False
        features = self._features(self.lessons.logits, _ROWS_FOR_A_HEAD, learning=False)
        share = max(_TEACHERS_SHARE * self._scarcity, self.reliance)
        move_head(self._head, regress(features.values, features.targets), share)
        return True

    @property
    def _takes_teachers_head(self) -> bool:
        few = self._samples < _ENOUGH_FOR_A_HEAD
        return few and self.skill >= _SKILL_FOR_A_HEAD and ends_in_dense(self.model)

    @property
    def reliance(self) -> float:
        """From 0 to 1: how far a good teacher's softened answers take the place of a few photos' labels.

        They leave a model unsure until it has the teacher's head. That head knows no blurred negatives.
        """
        if self.negatives or not self._takes_teachers_head:
            return 0
        by_skill = np.interp(self.skill, (_SKILL_FOR_A_HEAD, _SKILL_TO_RELY_ON), (0, 1))
        return float(by_skill * np.interp(self._samples, (_SCARCE, _ENOUGH_FOR_A_HEAD), (1, 0)))

    @property
    def _head(self) -> keras.layers.Layer:
        return self.model.layers[-1]

    @property
    def _starts_head(self) -> bool:
        return ends_in_dense(self.model) and self._head.name in self.new_head

    @property
    def _samples(self) -> int:
        """Negatives count only up to as many as the others, for they do not make the classes less scarce."""
        samples = len(np.unique(self.lessons.views["photos"]) if self.lessons else self.batches.targets)
        return min(samples, 2 * (samples - self.negatives))

    @property
    def _scarcity(self) -> float:
        return min(1, _SCARCE / self._samples)

    def _features(self, targets: Rows, rows: int, learning: bool) -> HeadInputs:
        plain = copy(self.batches)
        plain.epochs, plain.targets = [Epoch(*self.size, strength=0)], targets
        return features_of(self.model, plain, learning, rows)
