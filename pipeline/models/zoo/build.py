"""A built-in model by name."""

from importlib import import_module

from pipeline.backend.frameworks import keras
from pipeline.catalog.models import MODELS
from pipeline.models.zoo.blocks import head


def build(
    name: str,
    channels: int,
    classes: int,
    width: float | None = None,
    dropout: float = 0.0,
    blocks: int | None = None,
    size: tuple[int, int] | tuple[None, None] = (None, None),
) -> keras.Model:
    """The model `name` with fresh weights; with no `width`, at its size for a microcontroller.

    `blocks` cuts a MobileNet short, after the last activation of that block.
    """
    row = MODELS[name]
    backbone = getattr(import_module(f"pipeline.models.zoo.{row.module}"), name)
    image = keras.Input((*size, channels), name="image")
    # No offset: zero padding then means the same before and after, so this folds into a convolution.
    scaled = keras.layers.Rescaling(1 / 255, name="scale")(image)
    features = backbone(scaled, width or row.width, **({"blocks": blocks} if blocks else {}))
    return keras.Model(image, head(features, classes, dropout), name=name)
