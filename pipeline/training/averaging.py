"""The averaged weights: a copy of the model that follows the live one, and is never swapped with it."""

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.devices import local
from pipeline.backend.forward import forward, learning_norms
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.tracing import graphs_for
from pipeline.config.training import Average
from stm32_export.frontends.camera.resizing import Size, resize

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
        self._norms = learning_norms(twin)

        @tf.function(input_signature=[tf.TensorSpec(live.input_shape, tf.uint8)], autograph=False)
        def batch_statistics(images: tf.Tensor) -> dict[str, tf.Tensor]:
            return forward(twin, images, learning=True).statistics

        self._batch_statistics = batch_statistics

    def follow(self, share: tf.Tensor) -> None:
        for mine, theirs in self._pairs:
            mine.assign_add(share * (local(theirs) - mine))

    def copy_back(self) -> None:
        for mine, theirs in self._pairs:
            theirs.assign(mine)

    def measure_statistics(self, images: np.ndarray, size: Size) -> None:
        """Sets BatchNorm's statistics from `images` at `size`. They are shuffled and not augmented.

        The live model's statistics belong to other weights, and to augmented images.
        """
        if not self._norms:
            return
        parts = np.array_split(images, max(1, len(images) // _STATISTICS_BATCH))
        traced = self._batch_statistics.get_concrete_function()
        with graphs_for(len(parts)):
            measured = on_every_core(lambda part: traced(resize(part, size, "stretch")), parts)
        for layer in self._norms:
            means, variances = np.stack([part[layer.name] for part in measured], axis=1)
            layer.moving_mean.assign(means.mean(axis=0))
            layer.moving_variance.assign(variances.mean(axis=0) + means.var(axis=0))
