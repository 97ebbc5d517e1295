"""The averaged weights: a copy of the model that follows the live one, and is never swapped with it."""

import numpy as np

from pipeline.backend.devices import local
from pipeline.backend.dropout import without_dropout
from pipeline.backend.frameworks import keras, tf
from pipeline.config.training import Average

_SPAN = 0.03  # of the run, for a moving average with no decay given
_STATISTICS_BATCH = 128


def live_share(average: Average, step: int, steps: int) -> float:
    """How far the average moves towards the live weights after `step`, which counts from 0."""
    if average.method == "none":
        return 1.0
    if average.method == "swa":
        return 1 / max(1, step + 1 - int(average.start * steps))
    share = 1 / max(2, _SPAN * steps) if average.decay is None else 1 - average.decay
    # Early on it spans a tenth of the steps so far, so the initial weights never linger in it.
    return max(share, 10 / (10 + step))


class AveragedModel:
    def __init__(self, live: keras.Model, twin: keras.Model) -> None:
        self.model = twin
        self._pairs = list(zip(self.model.trainable_weights, live.trainable_weights, strict=True))
        self._norms = [
            layer
            for layer in self.model.layers
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable
        ]
        quiet = without_dropout(self.model)

        @tf.function(input_signature=[tf.TensorSpec(live.input_shape, tf.uint8)], autograph=False)
        def batch_statistics(images: tf.Tensor) -> list[tf.Tensor]:
            momenta = [layer.momentum for layer in self._norms]
            for layer in self._norms:
                layer.momentum = 0.0  # read while tracing: the moving statistics become this batch's
                for statistic in (layer.moving_mean, layer.moving_variance):
                    statistic.assign(tf.zeros_like(statistic))  # or the old value rounds the new one
            quiet(tf.cast(images, tf.float32), training=True)
            for layer, momentum in zip(self._norms, momenta, strict=True):
                layer.momentum = momentum
            return [tf.stack([layer.moving_mean, layer.moving_variance]) for layer in self._norms]

        self._batch_statistics = batch_statistics

    def follow(self, share: tf.Tensor) -> None:
        for mine, theirs in self._pairs:
            mine.assign_add(share * (local(theirs) - mine))

    def copy_back(self) -> None:
        for mine, theirs in self._pairs:
            theirs.assign(mine)

    def measure_statistics(self, images: np.ndarray) -> None:
        """Sets BatchNorm's statistics from `images`, which are shuffled and at the deployed size.

        The live model's statistics belong to other weights, and often to a smaller size.
        """
        if not self._norms:
            return
        parts = np.array_split(images, max(1, len(images) // _STATISTICS_BATCH))
        by_layer = zip(*map(self._batch_statistics, parts), strict=True)
        for layer, statistics in zip(self._norms, by_layer, strict=True):
            means, variances = np.stack(statistics, axis=1)
            layer.moving_mean.assign(means.mean(axis=0))
            layer.moving_variance.assign(variances.mean(axis=0) + means.var(axis=0))
