"""Convolutions of channels-last images, in the forms that oneDNN computes quickly and correctly."""

from collections.abc import Sequence

from pipeline.backend.frameworks import tf

_WIDEST_REGISTER = 16  # floats, with AVX-512


def convolution(
    x: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor | None,
    strides: Sequence[int],
    padding: str,
    dilations: Sequence[int],
) -> tf.Tensor:
    """As `tf.nn.convolution`. A 1x1 convolution trains a third faster as a matrix product."""
    pointwise, strided = kernel.shape[:2] == (1, 1), max(strides) > 1
    # TensorFlow 2.22's strided 1x1 has a data race unless the input channels fill a vector register: now
    # and then the kernel's gradient is wrong. Taking the pixels first gives the same sum, more slowly.
    if pointwise and strided and kernel.shape[2] % _WIDEST_REGISTER:
        x = x[:, :: strides[0], :: strides[1]]
    elif strided or not pointwise:
        return _biased(tf.nn.convolution(x, kernel, list(strides), padding, dilations=list(dilations)), bias)
    inputs, outputs = kernel.shape[2:]
    rows = _biased(tf.reshape(x, (-1, inputs)) @ tf.reshape(kernel, (inputs, outputs)), bias)
    y = tf.reshape(rows, tf.concat([tf.shape(x)[:3], [outputs]], axis=0))
    y.set_shape((*x.shape[:3], outputs))
    return y


def depthwise(
    x: tf.Tensor,
    kernel: tf.Tensor,
    bias: tf.Tensor | None,
    strides: Sequence[int],
    padding: str,
    dilations: Sequence[int],
) -> tf.Tensor:
    return _biased(tf.nn.depthwise_conv2d(x, kernel, (1, *strides, 1), padding, dilations=dilations), bias)


def _biased(x: tf.Tensor, bias: tf.Tensor | None) -> tf.Tensor:
    return x if bias is None else tf.nn.bias_add(x, bias)
