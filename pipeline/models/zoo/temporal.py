"""Residual networks over time alone, after TC-ResNet (Choi et al., 2019), for sound and motion.

The input is 1 x steps x channels, so the first convolution sees every band or axis at once. That takes
a small part of the multiplications of a 2-D network. The number in a name is the length of the kernels.
"""

from functools import partial

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, scaled


def _block(x: tf.Tensor, name: str, filters: int, kernel: int) -> tf.Tensor:
    y = conv_bn(x, f"{name}_a", filters, (1, kernel), (1, 2))
    y = conv_bn(y, f"{name}_b", filters, (1, kernel), activation=None)
    x = conv_bn(x, f"{name}_shortcut", filters, 1, (1, 2), activation=None)
    return keras.layers.ReLU(name=f"{name}_relu")(keras.layers.Add(name=f"{name}_add")([x, y]))


def _temporal(
    x: tf.Tensor, width: float, kernel: int, stem: int, stride: int, stages: list[int]
) -> tf.Tensor:
    x = conv_bn(x, "stem", scaled(stem, width), (1, 2 * stride + 1), (1, stride))
    for number, filters in enumerate(stages, 1):
        x = _block(x, f"block{number}", scaled(filters, width), kernel)
    return x


temporal3 = partial(_temporal, kernel=3, stem=48, stride=1, stages=[48, 64, 80])
temporal5 = partial(_temporal, kernel=5, stem=12, stride=2, stages=[16, 16, 24])
temporal7 = partial(_temporal, kernel=7, stem=32, stride=1, stages=[32, 40, 48])
