"""What a grid is trained towards, in float and in int8."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from pipeline.backend.forward import Pass
from pipeline.backend.frameworks import tf
from pipeline.tasks.find.answer import USUAL_THRESHOLD, Finder, as_scores
from pipeline.tasks.find.grid import PLACE_OUTPUTS, PLACE_SPAN, STRIDE, targets
from pipeline.tasks.find.matching import f1_of, tallies
from pipeline.training.objective import Objective

_PLACE_WEIGHT = 0.3
_BACKGROUND = 0.1  # a target below this is on no object


@dataclass(frozen=True)
class GridObjective(Objective):
    """The truth is each photo's boxes, and the accuracy is F1."""

    target_rank = 4

    finder: Finder

    def judge(self, targets: tf.Tensor, done: Pass) -> tuple[tf.Tensor, tf.Tensor]:
        return grid_loss(targets, done.logits), _rough_f1(targets[..., : -PLACE_OUTPUTS - 1], done.logits)

    def answers(self, logits: tf.Tensor) -> tf.Tensor:
        return logits

    def score(self, answers: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        size = answers.shape[1] * STRIDE, answers.shape[2] * STRIDE
        wanted = np.stack([targets(boxes, size, len(self.finder.labels)) for boxes in truth])
        return float(np.mean(grid_loss(wanted, answers))), self.accuracy(expit(answers), truth)

    def accuracy(self, outputs: np.ndarray, truth: np.ndarray) -> float:
        counted = tallies(self.finder, self.finder.points(as_scores(outputs)), list(truth))
        return float(f1_of(counted.sum(axis=(0, 1))))

    def imitated(self, logits: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(logits)

    def divergence(self, exact: np.ndarray, rounded: np.ndarray) -> float:
        """Kullback and Leibler's between the classes' sigmoids, for each one that is not background."""
        exact, rounded = exact[..., :-PLACE_OUTPUTS], rounded[..., :-PLACE_OUTPUTS]
        lost = sum(
            expit(sign * exact) * (log_expit(sign * exact) - log_expit(sign * rounded)) for sign in (1, -1)
        )
        return float(max(np.sum(lost), 0) / max(np.sum(expit(exact) >= _BACKGROUND), 1))


class GridImitation(GridObjective):
    """Its targets are a float model's outputs."""

    def judge(self, targets: tf.Tensor, done: Pass) -> tuple[tf.Tensor, tf.Tensor]:
        heat = targets[..., :-PLACE_OUTPUTS]
        entropies = tf.nn.sigmoid_cross_entropy_with_logits(targets, done.logits)
        places = entropies[..., -PLACE_OUTPUTS:] * tf.reduce_max(heat, axis=-1, keepdims=True)
        losses = tf.reduce_mean(tf.concat([entropies[..., :-PLACE_OUTPUTS], places], axis=-1), (1, 2, 3))
        return losses, _rough_f1(tf.maximum(heat, _peaks(heat)), done.logits)


def grid_loss(wanted: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """For each picture, over the batch's mean count of objects.

    The classes take CenterNet's focal loss (Zhou et al., 2019), which spares the cells near an object.
    """
    heat, places, weight = tf.split(wanted, [-1, PLACE_OUTPUTS, 1], axis=-1)
    scores, said = tf.split(logits, [-1, PLACE_OUTPUTS], axis=-1)
    own, chance = tf.cast(heat == 1, tf.float32), tf.sigmoid(scores)
    missed = own * tf.square(1 - chance) * tf.nn.softplus(-scores)
    false = tf.square(tf.square(1 - heat) * chance) * tf.nn.softplus(scores)
    astray = weight * tf.abs(tf.sigmoid(said) - places) * PLACE_SPAN
    total = tf.reduce_sum(missed + false, (1, 2, 3)) + _PLACE_WEIGHT * tf.reduce_sum(astray, (1, 2, 3))
    return total / tf.maximum(tf.reduce_mean(tf.reduce_sum(own, (1, 2, 3))), 1)


def _peaks(heat: tf.Tensor) -> tf.Tensor:
    return tf.cast((heat >= USUAL_THRESHOLD) & (heat == tf.nn.max_pool2d(heat, 3, 1, "SAME")), tf.float32)


def _rough_f1(heat: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The batch's, for each of its rows. A peak counts as right if it lies on an object."""
    peaks, own = _peaks(tf.sigmoid(logits[..., :-PLACE_OUTPUTS])), tf.cast(heat == 1, tf.float32)
    found = tf.reduce_sum(own * tf.nn.max_pool2d(peaks, 3, 1, "SAME"))
    false = tf.reduce_sum(peaks * tf.cast(heat < _BACKGROUND, tf.float32))
    return tf.fill(tf.shape(heat)[:1], tf.math.divide_no_nan(2 * found, found + false + tf.reduce_sum(own)))
