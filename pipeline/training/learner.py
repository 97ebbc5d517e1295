"""A model in training: its optimizer, its average, and one step on every device."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np

from pipeline.frameworks import keras, tf
from pipeline.training.averaging import AveragedModel
from pipeline.training.devices import bfloat16_arithmetic, local, strategy
from pipeline.training.dropout import with_seeded_dropout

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
        self.score_live, self.score_average = scorer(model), scorer(twin)
        self._class_weights = np.ones(model.output_shape[-1]) if class_weights is None else class_weights
        self._precision = bfloat16_arithmetic if bfloat16 else nullcontext
        network = with_seeded_dropout(model, seed, optimizer.iterations)

        def on_replica(
            images: tf.Tensor, targets: tf.Tensor, shares: tf.Tensor, weights: tf.Tensor
        ) -> tf.Tensor:
            with tf.GradientTape() as tape:
                logits = network(tf.cast(images, tf.float32), training=True)
                losses = keras.losses.categorical_crossentropy(targets, logits, True, label_smoothing)
                loss = tf.reduce_sum(losses * shares * weights)
                if network.losses:
                    loss += tf.nn.scale_regularization_loss(tf.add_n(network.losses))
            variables = model.trainable_variables
            optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
            return tf.stack(
                [loss, tf.reduce_sum(keras.metrics.categorical_accuracy(targets, logits) * shares)]
            )

        @tf.function(autograph=False)
        def step(batch: tuple[tf.Tensor, ...], live_share: tf.Tensor, rate_ratio: tf.Tensor) -> tf.Tensor:
            before = [tf.identity(variable) for variable, _ in boosts]
            scores = strategy().reduce("SUM", strategy().run(on_replica, batch), axis=None)
            for (variable, boost), old in zip(boosts, before, strict=True):
                variable.assign_add((boost - 1) * (variable - old))
            self.average.follow(live_share)
            optimizer.learning_rate.assign(optimizer.learning_rate * rate_ratio)
            return scores

        self._step = step

    @property
    def variables(self) -> list[tf.Variable]:
        """Everything that the next step depends on."""
        return [
            *self.model.weights,
            *self.optimizer.variables,
            self.optimizer.learning_rate,
            *self.average.model.weights,
        ]

    @property
    def rate(self) -> float:
        return float(local(self.optimizer.learning_rate).numpy())

    def step(
        self, images: np.ndarray, targets: np.ndarray, live_share: float, rate_ratio: float
    ) -> dict[str, float]:
        """Learns from one batch, moves the average by `live_share`, and multiplies the rate for the next step."""
        count, replicas = len(images), strategy().num_replicas_in_sync
        # Every replica needs an image for its BatchNorm: fill up with repeats that count for nothing.
        rows = np.arange(max(count, replicas))
        shares = (rows < count) / np.float32(count)
        columns = (
            images[rows % count],
            targets[rows % count],
            shares,
            (targets @ self._class_weights)[rows % count],
        )
        batch = tuple(map(_distributed, columns))
        with self._precision():
            loss, accuracy = (
                self._step(batch, np.float32(live_share), np.float32(rate_ratio)).numpy().tolist()
            )
        return {"loss": loss, "accuracy": accuracy}


def scorer(model: keras.Model) -> Callable[[np.ndarray, np.ndarray], tuple[float, float]]:
    """A function from images and labels to the model's loss and accuracy, on this process's first device."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def log_probabilities(images: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(model(tf.cast(images, tf.float32), training=False))

    def score(images: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        starts = range(0, len(images), _SCORING_BATCH)
        logs = np.concatenate([log_probabilities(np.asarray(images[i : i + _SCORING_BATCH])) for i in starts])
        return -float(logs[np.arange(len(labels)), labels].mean()), float(
            (logs.argmax(axis=1) == labels).mean()
        )

    return score


def _distributed(array: np.ndarray) -> tf.distribute.DistributedValues:
    parts = np.array_split(array, strategy().num_replicas_in_sync)
    dtype = tf.uint8 if array.dtype == np.uint8 else tf.float32
    return strategy().experimental_distribute_values_from_function(
        lambda replica: tf.constant(parts[replica.replica_id_in_sync_group], dtype)
    )
