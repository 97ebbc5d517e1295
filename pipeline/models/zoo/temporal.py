"""Residual networks over time alone, after TC-ResNet (Choi et al., 2019), for sound and motion.

The input is 1 x steps x channels, so the first convolution sees every band or axis at once. That takes
a small part of the multiplications of a 2-D network. The number in a name is the length of the kernels.
"""

from functools import partial

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, scaled


def _residual(x: tf.Tensor, name: str, filters: int, kernel: int, stride: int) -> tf.Tensor:
    y = conv_bn(x, f"{name}_a", filters, (1, kernel), (1, stride))
    y = conv_bn(y, f"{name}_b", filters, (1, kernel), activation=None)
    if stride > 1:
        x = conv_bn(x, f"{name}_shortcut", filters, 1, (1, stride), activation=None)
    return keras.layers.ReLU(name=f"{name}_relu")(keras.layers.Add(name=f"{name}_add")([x, y]))


def _for_sound(
    x: tf.Tensor, width: float, kernel: int, stem: int, stages: list[tuple[int, int]]
) -> tf.Tensor:
    x = conv_bn(x, "stem", scaled(stem, width), (1, 3))
    for number, (filters, stride) in enumerate(stages, 1):
        x = _residual(x, f"block{number}", scaled(filters, width), kernel, stride)
    return x


temporal3 = partial(_for_sound, kernel=3, stem=48, stages=[(48, 2), (56, 2), (64, 2)])
temporal7 = partial(_for_sound, kernel=7, stem=32, stages=[(32, 1), (40, 2), (48, 2)])


def temporal5(x: tf.Tensor, width: float) -> tf.Tensor:
    """For motion. It has few layers, since at this size a layer's code takes as much flash as its weights."""
    for number, filters in enumerate((16, 20, 24), 1):
        x = conv_bn(x, f"stem{number}", scaled(filters, width), (1, 5), (1, 2))
    return _residual(x, "block", x.shape[-1], kernel=5, stride=1)
