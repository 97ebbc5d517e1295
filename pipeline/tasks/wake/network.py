"""A row of convolutions over time that never pad, so that a stream computes each of their steps once."""

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import scaled
from pipeline.runs.plan import Plan
from pipeline.tasks.wake.shaping import HOP, SHORTEST

FEATURES, LOGITS = "word_relu", "logits"


def listener(plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float) -> keras.Model:
    """The pooling in its middle forgives a sound that comes a little early or late."""

    def convolved(x: tf.Tensor, name: str, filters: int, kernel: int, stride: int = 1) -> tf.Tensor:
        x = keras.layers.Conv2D(
            scaled(filters, plan.width),
            (1, kernel),
            (1, stride),
            use_bias=False,
            kernel_initializer="he_normal",
            name=f"{name}_conv",
        )(x)
        x = keras.layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
        return keras.layers.ReLU(name=f"{name}_relu")(x)

    levels = keras.Input((*size, plan.shape[2]), name="image")
    x = convolved(keras.layers.Rescaling(1 / 255, name="scale")(levels), "bands", 48, 4, stride=2)
    x = convolved(convolved(x, "sounds1", 48, 3), "sounds2", 64, 3)
    x = convolved(keras.layers.MaxPooling2D((1, 3), name="sounds_pool")(x), "syllables", 64, 3)
    x = convolved(x, "word", 64, 5 + (plan.size[1] - SHORTEST) // HOP)
    x = keras.layers.GlobalMaxPooling2D(name="pool")(x)
    if dropout:
        x = keras.layers.Dropout(dropout, name="dropout")(x)
    return keras.Model(levels, keras.layers.Dense(plan.outputs, name=LOGITS)(x), name=plan.model)
