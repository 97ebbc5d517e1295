"""ResNets for small images (He et al., 2015): three stages of 16, 32 and 64 channels.

With one block a stage this is the image classifier of MLPerf Tiny.
"""

from functools import partial

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, scaled


def residual(x: tf.Tensor, name: str, filters: int, stride: int = 1) -> tf.Tensor:
    """Two convolutions added to their input, which a 1x1 convolution reshapes where it must."""
    y = conv_bn(x, f"{name}_a", filters, stride=stride)
    y = conv_bn(y, f"{name}_b", filters, activation=None)
    if stride != 1 or x.shape[-1] != filters:
        x = keras.layers.Conv2D(
            filters, 1, stride, "same", kernel_initializer="he_normal", name=f"{name}_shortcut"
        )(x)
    return keras.layers.ReLU(name=f"{name}_relu")(keras.layers.Add(name=f"{name}_add")([x, y]))


def _resnet(x: tf.Tensor, width: float, blocks: int) -> tf.Tensor:
    x = conv_bn(x, "stem", scaled(16, width))
    for stage, channels in enumerate((16, 32, 64), 1):
        for block in range(1, blocks + 1):
            stride = 2 if stage > 1 and block == 1 else 1
            x = residual(x, f"stage{stage}_block{block}", scaled(channels, width), stride)
    return x


resnet8 = partial(_resnet, blocks=1)
resnet14 = partial(_resnet, blocks=2)
resnet20 = partial(_resnet, blocks=3)
resnet32 = partial(_resnet, blocks=5)
