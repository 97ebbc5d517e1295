"""A model in training: its optimizer, its average, and one step on every device."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from pipeline.backend.devices import bfloat16_arithmetic, local, strategy
from pipeline.backend.dropout import with_seeded_dropout
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.strided_pointwise import race_free_convolutions
from pipeline.training.averaging import AveragedModel

_SCORING_BATCH = 128
_LIVE_MOMENTUM = 0.8  # Keras' 0.99 needs hundreds of steps to catch up, more than a small run has


class Learner:
    """`model` is a `distributed_copy` of `twin`, which becomes the average.

    `boosts` multiplies the steps of single variables, such as a new head's on a trained backbone.
    """

    def __init__(
        self,
        model: keras.Model,
        twin: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        *,
        seed: int,
        label_smoothing: float = 0,
        class_weights: np.ndarray | None = None,
        boosts: Sequence[tuple[tf.Variable, float]] = (),
        bfloat16: bool = False,
    ) -> None:
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = min(layer.momentum, _LIVE_MOMENTUM)
        self.model, self.optimizer, self.average = model, optimizer, AveragedModel(model, twin)
        object.__setattr__(model, "optimizer", optimizer)  # for callbacks; untracked, or it would be saved
        self.score_live, self.score_average = scorer(model), scorer(twin)
        weights = np.float32(1 if class_weights is None else class_weights)
        self._precision = bfloat16_arithmetic if bfloat16 else nullcontext
        network = with_seeded_dropout(model, seed, optimizer.iterations)

        def on_replica(images: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
            images, targets, shares = _this_replicas(images, targets)
            with tf.GradientTape() as tape:
                logits = network(tf.cast(images, tf.float32), training=True)
                losses = keras.losses.categorical_crossentropy(targets, logits, True, label_smoothing)
                loss = tf.reduce_sum(losses * shares * tf.reduce_sum(targets * weights, axis=1))
                if network.losses:
                    loss += tf.nn.scale_regularization_loss(tf.add_n(network.losses))
            variables = model.trainable_variables
            optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
            right = keras.metrics.categorical_accuracy(targets, logits)
            return tf.stack([loss, tf.reduce_sum(right * shares)])

        # One trace serves every resolution and batch size: a trace costs as much as fifty steps.
        batch = [tf.TensorSpec(model.input_shape, tf.uint8), tf.TensorSpec(model.output_shape)]

        @tf.function(input_signature=[*batch, tf.TensorSpec(()), tf.TensorSpec(())], autograph=False)
        def step(images: tf.Tensor, targets: tf.Tensor, live_share: tf.Tensor, ratio: tf.Tensor) -> tf.Tensor:
            before = [tf.identity(variable) for variable, _ in boosts]
            with race_free_convolutions():
                scores = strategy().reduce("SUM", strategy().run(on_replica, (images, targets)), axis=None)
            for (variable, boost), old in zip(boosts, before, strict=True):
                variable.assign_add((boost - 1) * (variable - old))
            self.average.follow(live_share)
            optimizer.learning_rate.assign(optimizer.learning_rate * ratio)
            return scores

        self._step = step

    @property
    def variables(self) -> list[tf.Variable]:
        """Everything that the next step depends on."""
        # An optimizer's `variables` leaves out its rate, and Nadam's running product.
        unlisted = [value for value in vars(self.optimizer).values() if isinstance(value, tf.Variable)]
        return [*self.model.weights, *self.optimizer.variables, *unlisted, *self.average.model.weights]

    @property
    def rate(self) -> float:
        return float(local(self.optimizer.learning_rate).numpy())

    def step(
        self, images: np.ndarray, targets: np.ndarray, live_share: float, rate_ratio: float
    ) -> dict[str, float]:
        """Learns from one batch, moves the average by `live_share`, and multiplies the next rate."""
        with self._precision():
            scores = self._step(images, targets, np.float32(live_share), np.float32(rate_ratio))
        loss, accuracy = scores.numpy().tolist()
        return {"loss": loss, "accuracy": accuracy}


def scorer(model: keras.Model) -> Callable[[np.ndarray, np.ndarray], tuple[float, float]]:
    """A function from images and labels to the model's loss and accuracy, on this process's first device."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def log_probabilities(images: tf.Tensor) -> tf.Tensor:
        logits = strategy().run(model, (tf.cast(images, tf.float32),), {"training": False})
        return tf.nn.log_softmax(local(logits))

    def score(images: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        starts = range(0, len(images), _SCORING_BATCH)
        logs = np.concatenate([log_probabilities(np.asarray(images[i : i + _SCORING_BATCH])) for i in starts])
        return -float(logs[np.arange(len(labels)), labels].mean()), float(
            (logs.argmax(axis=1) == labels).mean()
        )

    return score


def _this_replicas(images: tf.Tensor, targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """This replica's rows of the whole batch, and each row's share of the batch's mean."""
    replica, count = tf.distribute.get_replica_context(), tf.shape(images)[0]
    replicas = replica.num_replicas_in_sync
    # Every replica needs an image for its BatchNorm: fill up with repeats that count for nothing.
    rows = tf.range(replica.replica_id_in_sync_group, tf.maximum(count, replicas), replicas)
    shares = tf.cast(rows < count, tf.float32) / tf.cast(count, tf.float32)
    return tf.gather(images, rows % count), tf.gather(targets, rows % count), shares
