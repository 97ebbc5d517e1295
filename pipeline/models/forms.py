"""The two forms that every model takes.

In training a model is flat and functional, takes pixels as floats in 0..255, and gives logits; its
height and width are open unless it needs one size. Deployed, it has one size and ends in a softmax or
a sigmoid.
"""

from functools import partial

from pipeline.backend.frameworks import keras, tf


def resized(model: keras.Model, size: tuple[int, int] | tuple[None, None]) -> keras.Model:
    """A copy of a flat model, with its own weights, for images of `size`."""
    config = model.get_config()
    config["layers"][0]["config"]["batch_input_shape"] = (None, *size, model.input_shape[-1])
    copy = keras.Model.from_config(config)
    for source, target in zip(model.layers, copy.layers, strict=True):
        target.set_weights(source.get_weights())
    return copy


def takes(model: keras.Model, size: tuple[int, int]) -> bool:
    """Whether `model` runs on images of `size`: layers that do not pad need a large enough image."""
    try:
        tf.function(model, autograph=False).get_concrete_function(
            tf.TensorSpec((1, *size, model.input_shape[-1]))
        )
    except ValueError:
        return False
    return True


def deployed(model: keras.Model, size: tuple[int, int], ending: str = "softmax") -> keras.Model:
    """A copy of `model` for one size that gives probabilities, and that plain tf-keras can load."""
    copy = resized(model, size)
    last = keras.layers.Softmax if ending == "softmax" else partial(keras.layers.Activation, ending)
    return keras.Model(copy.input, last(name="scores")(copy.output), name=model.name)


def logits_of(model: keras.Model) -> keras.Model:
    """A deployed model without its ending. The two share their layers."""
    return keras.Model(model.input, model.layers[-1].input, name=model.name)
