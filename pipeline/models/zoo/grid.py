"""A MobileNet v2 that answers for every cell of a grid, instead of once for the image."""

from pathlib import Path

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, depthwise_bn
from pipeline.models.zoo.build import build
from pipeline.models.zoo.imagenet import load_imagenet

_FINE_BLOCKS = 6  # the last of them has a stride of 8
_CHANNELS = 32


def grid_model(
    channels: int,
    first_logits: list[float],
    width: float,
    blocks: int,
    weights: Path | None = None,
    dropout: float = 0.0,
    size: tuple[int, int] | tuple[None, None] = (None, None),
) -> keras.Model:
    """Logits at a stride of 8, which start near `first_logits`. The image's sides are multiples of 16.

    What the last of `blocks` knows at a stride of 16 is added to the finer features, as in a feature pyramid.
    """
    backbone = build("mobilenet_v2", channels, 1, width, blocks=blocks + 1, size=size)
    if weights:
        load_imagenet(backbone, weights)
    # A block's output is what the next one expands. The first block expands nothing.
    outputs = [layer.input for layer in backbone.layers if layer.name.endswith("_expand_conv")]
    fine, coarse = outputs[_FINE_BLOCKS - 1], outputs[blocks - 1]
    return keras.Model(backbone.input, _head(fine, coarse, first_logits, dropout), name="mobilenet_v2_grid")


def first_layers(model: keras.Model, blocks: int) -> list[keras.layers.Layer]:
    """Those up to the end of so many blocks."""
    expansions = [index for index, layer in enumerate(model.layers) if layer.name.endswith("_expand_conv")]
    return model.layers[: expansions[blocks - 1]]


def _head(fine: tf.Tensor, coarse: tf.Tensor, first_logits: list[float], dropout: float) -> tf.Tensor:
    fine = conv_bn(fine, "grid_fine", _CHANNELS, kernel=1, activation=None)
    coarse = conv_bn(coarse, "grid_coarse", _CHANNELS, kernel=1, activation=None)
    x = keras.layers.Add(name="grid_add")([fine, keras.layers.UpSampling2D(name="grid_double")(coarse)])
    x = depthwise_bn(keras.layers.ReLU(name="grid_add_relu")(x), "grid_depthwise")
    x = conv_bn(x, "grid_pointwise", _CHANNELS, kernel=1)
    if dropout:
        x = keras.layers.Dropout(dropout, name="grid_dropout")(x)
    return keras.layers.Conv2D(
        len(first_logits),
        1,
        kernel_initializer=keras.initializers.RandomNormal(stddev=0.05),
        bias_initializer=keras.initializers.Constant(first_logits),
        name="grid_logits",
    )(x)
