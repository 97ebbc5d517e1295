"""A model in training: its optimizer, its average, and one step on every device."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pipeline.backend.devices import local, strategy, tower_count
from pipeline.backend.forward import forward, learning_norms, penalty
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.optimizers import optimizer_state
from pipeline.backend.towers import as_tower, rows_of_part, summed
from pipeline.backend.tracing import graphs_for
from pipeline.training.averaging import AveragedModel
from pipeline.training.objective import Objective
from pipeline.training.validation import scorer

_LIVE_MOMENTUM = 0.8  # Keras' 0.99 needs hundreds of steps to catch up, more than a small run has


class Learner:
    """`model` is a `distributed_copy` of `twin`, which becomes the average.

    It learns a batch's targets, or else the answers of the model to `imitate`. `boosts` multiplies the steps
    of single variables, such as a new head's on a trained backbone.
    """

    def __init__(
        self,
        model: keras.Model,
        twin: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        objective: Objective,
        *,
        seed: int,
        imitate: keras.Model | None = None,
        boosts: Sequence[tuple[tf.Variable, float]] = (),
        bfloat16: bool = False,
    ) -> None:
        self.model, self.optimizer, self.average = model, optimizer, AveragedModel(model, twin)
        self.score_average = scorer(twin, objective)
        self.score_live = None if imitate else scorer(model, objective)  # nothing is chosen by it there
        self._objective, self._seed, self._imitate, self._boosts = objective, seed, imitate, boosts
        self._trained = [*model.trainable_variables, *objective.variables]
        self._bfloat16, self._towers, self._steps = bfloat16, 1, 0

    @cached_property
    def variables(self) -> list[tf.Variable]:
        """Everything that the next step depends on."""
        optimizer = optimizer_state(self.optimizer)
        return [*self.model.weights, *self._objective.variables, *optimizer, *self.average.model.weights]

    @property
    def rate(self) -> float:
        return float(local(self.optimizer.learning_rate).numpy())

    def expect(self, batch_size: int, steps: int) -> None:
        """Prepares for so many batches of about this size. Call it before the first step."""
        self._towers, self._steps = tower_count(batch_size), steps

    def step(
        self, images: np.ndarray, targets: np.ndarray, live_share: float, rate_ratio: float
    ) -> dict[str, float]:
        """Learns from one batch, moves the average by `live_share`, and multiplies the next rate."""
        with graphs_for(self._steps, self._bfloat16):
            scores = self._traced_step(images, targets, np.float32(live_share), np.float32(rate_ratio))
        loss, accuracy = scores.numpy().tolist()
        return {"loss": loss, "accuracy": accuracy}

    @cached_property
    def _traced_step(self) -> Callable[..., tf.Tensor]:
        # One trace serves every resolution and batch size: a trace costs as much as fifty steps.
        targets = tf.TensorSpec([None] * self._objective.target_rank)
        batch = [tf.TensorSpec(self.model.input_shape, tf.uint8), targets]
        signature = [*batch, tf.TensorSpec(()), tf.TensorSpec(())]
        return tf.function(self._on_every_device, input_signature=signature, autograph=False)

    def _on_every_device(
        self, images: tf.Tensor, targets: tf.Tensor, live_share: tf.Tensor, rate_ratio: tf.Tensor
    ) -> tf.Tensor:
        before = [tf.identity(variable) for variable, _ in self._boosts]
        scores = strategy().reduce("SUM", strategy().run(self._on_device, (images, targets)), axis=None)
        for (variable, boost), old in zip(self._boosts, before, strict=True):
            moved = old + boost * (variable - old)
            variable.assign(variable.constraint(moved) if variable.constraint else moved)
        self.average.follow(live_share)
        self.optimizer.learning_rate.assign(self.optimizer.learning_rate * rate_ratio)
        return scores

    def _on_device(self, images: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        towers = self._towers
        first = towers * tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int32)
        tower = as_tower(self._on_tower) if towers > 1 else self._on_tower
        scores, gradients, statistics = summed([tower(images, targets, first + n) for n in range(towers)])
        self.optimizer.apply_gradients(zip(gradients, self._trained, strict=True))
        for norm in learning_norms(self.model):
            share, seen = 1 - min(norm.momentum, _LIVE_MOMENTUM), tf.unstack(statistics[norm.name] / towers)
            for moving, value in zip((norm.moving_mean, norm.moving_variance), seen, strict=True):
                moving.assign_add(share * (value - moving))
        return scores

    def _on_tower(
        self, images: tf.Tensor, targets: tf.Tensor, part: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor], dict[str, tf.Tensor]]:
        """One part's share of the batch's loss, accuracy and gradients, and its BatchNorm statistics."""
        parts = self._towers * strategy().num_replicas_in_sync
        rows, shares = rows_of_part(tf.shape(images)[0], part, parts)
        images, targets = tf.gather(images, rows), tf.gather(targets, rows)
        if self._imitate:
            targets = self._objective.imitated(forward(self._imitate, images).logits)
        key = tf.random.fold_in(
            tf.stack([tf.constant(self._seed, tf.int64), self.optimizer.iterations]), part
        )
        with tf.GradientTape() as tape:
            done = forward(self.model, images, learning=True, dropout_key=key)
            losses, accuracies = self._objective.judge(targets, done)
            loss = tf.reduce_sum(losses * shares) + penalty(self.model, done) / parts
        right = tf.reduce_sum(accuracies * shares)
        return tf.stack([loss, right]), tape.gradient(loss, self._trained), done.statistics
