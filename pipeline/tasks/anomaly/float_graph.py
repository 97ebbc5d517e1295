"""The operators of graph.py as Keras layers, which plain tf-keras can load."""

from collections.abc import Sequence

import numpy as np

from pipeline.backend.frameworks import keras, tf
from stm32_export.tflite import Grid


class FloatGraph:
    """Nothing is rounded or clipped, so the grids mean nothing here."""

    def constant(self, values: np.ndarray, grid: Grid) -> tf.Tensor:
        return tf.constant(values[None], tf.float32)

    def reshape(self, x: tf.Tensor, shape: Sequence[int]) -> tf.Tensor:
        return keras.layers.Reshape(shape)(x)

    def channels(self, x: tf.Tensor, first: int, count: int) -> tf.Tensor:
        return x[:, :, :, first : first + count]

    def join(self, parts: Sequence[tf.Tensor]) -> tf.Tensor:
        return keras.layers.Concatenate()(list(parts))

    def largest(self, x: tf.Tensor, axis: int) -> tf.Tensor:
        return tf.reduce_max(x, axis + 1, keepdims=True)

    def pooled(self, x: tf.Tensor, rows: int, columns: int) -> tf.Tensor:
        return keras.layers.AveragePooling2D((rows, columns), strides=1)(x)

    def subtract(self, x: tf.Tensor, y: tf.Tensor, grid: Grid) -> tf.Tensor:
        return x - y

    def multiply(self, x: tf.Tensor, y: tf.Tensor, grid: Grid) -> tf.Tensor:
        return x * y

    def magnitude(self, x: tf.Tensor, grid: Grid) -> tf.Tensor:
        return tf.abs(x)

    def mixed(self, x: tf.Tensor, weights: np.ndarray, grid: Grid) -> tf.Tensor:
        layer = keras.layers.Conv2D(weights.shape[1], 1, use_bias=False)
        y = layer(x)
        layer.set_weights([weights[None, None]])
        return y
