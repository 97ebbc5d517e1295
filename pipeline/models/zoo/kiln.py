"""Our own family, shaped by what our kernels and memory planner make cheap.

Plain 3x3 convolutions shrink the image while the channels are few: they cost the fewest instructions
a multiplication, and their output overlaps their input. The weights go into inverted residual blocks
on the last, small feature map, where widening costs little RAM. The number in a name is how many
times smaller than the image that map is.
"""

from functools import partial

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, scaled
from pipeline.models.zoo.mobilenet import inverted_residual
from pipeline.models.zoo.resnet import residual


def _kiln(x: tf.Tensor, width: float, stem: list[tuple[int, int]], channels: int, blocks: int) -> tf.Tensor:
    # oneDNN's BatchNorm is several times slower unless the channels fill its vectors of 8.
    multiple = 8 if width >= 0.5 else 4
    for number, (filters, stride) in enumerate(stem, 1):
        x = conv_bn(x, f"stem{number}", scaled(filters, width, multiple), stride=stride)
    x = residual(x, "middle", x.shape[-1])
    x = conv_bn(x, "widen", scaled(channels, width, multiple), activation=None)
    x = keras.layers.MaxPooling2D(2, padding="same", name="shrink")(x)
    for number in range(1, blocks + 1):
        x = inverted_residual(x, f"block{number}", x.shape[-1], stride=1, expansion=2)
    return conv_bn(x, "features", 2 * x.shape[-1], kernel=1)


kiln4 = partial(_kiln, stem=[(16, 1), (32, 2)], channels=48, blocks=3)
kiln8 = partial(_kiln, stem=[(16, 2), (32, 2)], channels=56, blocks=3)
kiln16 = partial(_kiln, stem=[(16, 2), (32, 2), (32, 2)], channels=56, blocks=4)
