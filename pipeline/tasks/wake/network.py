"""A row of convolutions that never pad, so that a stream computes each of their steps once."""

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import Window, scaled
from pipeline.runs.plan import Plan
from pipeline.tasks.wake.shaping import HOP, SHORTEST

FEATURES, LOGITS = "word_relu", "logits"


def listener(plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float) -> keras.Model:
    """Its poolings forgive a sound that is a little higher or lower, and earlier or later."""

    def convolved(x: tf.Tensor, name: str, filters: int, kernel: Window, stride: int = 1) -> tf.Tensor:
        x = keras.layers.Conv2D(
            scaled(filters, plan.width),
            kernel,
            stride,
            use_bias=False,
            kernel_initializer="he_normal",
            name=f"{name}_conv",
        )(x)
        x = keras.layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
        return keras.layers.ReLU(name=f"{name}_relu")(x)

    # The first layer slides over the bands too, so what it learns of one voice serves for others.
    levels = keras.Input((*size, plan.shape[2]), name="image")
    x = keras.layers.Reshape((-1, plan.shape[2], 1), name="picture")(levels)
    x = convolved(keras.layers.Rescaling(1 / 255, name="scale")(x), "bands", 16, (4, 6), stride=2)
    x = keras.layers.MaxPooling2D((1, 3), name="bands_pool")(x)
    x = keras.layers.Reshape((1, -1, x.shape[2] * x.shape[3]), name="steps")(x)
    x = convolved(convolved(x, "sounds1", 48, (1, 3)), "sounds2", 64, (1, 3))
    x = convolved(keras.layers.MaxPooling2D((1, 3), name="sounds_pool")(x), "syllables", 64, (1, 3))
    x = convolved(x, "word", 64, (1, 5 + (plan.size[1] - SHORTEST) // HOP))
    x = keras.layers.GlobalMaxPooling2D(name="pool")(x)
    if dropout:
        x = keras.layers.Dropout(dropout, name="dropout")(x)
    return keras.Model(levels, keras.layers.Dense(plan.outputs, name=LOGITS)(x), name=plan.model)
