"""The objective of a model that ends in a softmax."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline.backend.forward import Pass
from pipeline.backend.frameworks import keras, tf
from pipeline.training.objective import Objective


class SideLoss(Protocol):
    """A second loss, on an inner layer's output. Its aim follows the classes in each row of the targets."""

    layer: str
    variables: list[tf.Variable]

    def __call__(self, features: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        """A loss a row."""


@dataclass(frozen=True)
class CrossEntropy(Objective):
    """A target is a row's share of every output, and the truth is an output's index."""

    label_smoothing: float = 0
    class_weights: np.ndarray | float = 1
    side_loss: SideLoss | None = None
    classes: int | None = None  # a later output, such as "none of these", only makes an answer unsure

    @property
    def variables(self) -> Sequence[tf.Variable]:
        return self.side_loss.variables if self.side_loss else ()

    def judge(self, targets: tf.Tensor, done: Pass) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = done.logits.shape[-1]
        shares, wanted = targets[:, :outputs], targets[:, outputs:]
        losses = keras.losses.categorical_crossentropy(shares, done.logits, True, self.label_smoothing)
        losses *= tf.reduce_sum(shares * np.float32(self.class_weights), axis=1)
        if self.side_loss:
            losses += self.side_loss(done.outputs[self.side_loss.layer], wanted)
        answered = tf.gather(shares, tf.argmax(done.logits, axis=1), batch_dims=1)
        return losses, tf.cast(answered >= tf.reduce_max(shares, axis=1), tf.float32)  # targets may tie

    def answers(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(logits)

    def score(self, answers: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        return float(-answers[np.arange(len(truth)), truth].mean()), self.accuracy(answers, truth)

    def accuracy(self, outputs: np.ndarray, truth: np.ndarray) -> float:
        return float((outputs[:, : self.classes].argmax(axis=1) == truth).mean())

    def imitated(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(logits)

    def divergence(self, exact: np.ndarray, rounded: np.ndarray) -> float:
        """Kullback and Leibler's."""
        return float((np.exp(exact) * (exact - rounded)).sum(axis=1).mean().clip(0))
