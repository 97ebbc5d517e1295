"""What a model is trained towards."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pipeline.backend.forward import Pass
from pipeline.backend.frameworks import tf


class Objective(ABC):
    """*Targets* come with a batch, the *truth* with validation samples. Accuracy is the task's own share."""

    target_rank: ClassVar[int] = 2  # of a batch's float32 targets

    @property
    def variables(self) -> Sequence[tf.Variable]:
        """Its own: trained and checkpointed, but not averaged."""
        return ()

    @abstractmethod
    def judge(self, targets: tf.Tensor, done: Pass) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's loss, and its accuracy."""

    @abstractmethod
    def answers(self, logits: tf.Tensor) -> tf.Tensor:
        """The form in which `score` and `divergence` take a model's outputs."""

    @abstractmethod
    def score(self, answers: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        """The loss and the accuracy of validation samples."""

    @abstractmethod
    def accuracy(self, outputs: np.ndarray, truth: np.ndarray) -> float:
        """The same accuracy, from the outputs of an exported model."""

    @abstractmethod
    def imitated(self, logits: tf.Tensor) -> tf.Tensor:
        """The targets with which a rounded model learns a float model's answers."""

    @abstractmethod
    def divergence(self, exact: np.ndarray, rounded: np.ndarray) -> float:
        """How far two models' answers are apart, in nats a sample."""
