"""Steps around a data race in oneDNN, as TensorFlow 2.22 ships it.

A strided 1x1 convolution whose input channels do not fill a vector register now and then gets a
wrong kernel gradient. Taking the pixels first, and then convolving at stride 1, is the same sum.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from unittest.mock import patch

from pipeline.backend.frameworks import keras, tf

_WIDEST_REGISTER = 16  # floats, with AVX-512


def convolution(
    x: tf.Tensor, kernel: tf.Tensor, strides: Sequence[int], padding: str, dilations: Sequence[int]
) -> tf.Tensor:
    """As `tf.nn.convolution`, on channels-last images."""
    rows, columns = strides
    if kernel.shape[:2] == (1, 1) and rows * columns > 1 and kernel.shape[2] % _WIDEST_REGISTER:
        x, strides = x[:, ::rows, ::columns], (1, 1)
    return tf.nn.convolution(x, kernel, list(strides), padding, dilations=list(dilations))


def race_free_convolutions() -> AbstractContextManager[object]:
    """Keras' layers that are traced inside use `convolution`, be they ours or a user's."""

    def convolution_op(layer: keras.layers.Conv2D, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return convolution(x, kernel, layer.strides, layer.padding.upper(), layer.dilation_rate)

    return patch.object(keras.layers.Conv2D, "convolution_op", convolution_op)
