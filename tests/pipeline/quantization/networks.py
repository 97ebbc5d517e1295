"""Small float models that between them use every deployable layer, and images to run them on."""

import numpy as np

from pipeline.backend.frameworks import keras

layers = keras.layers
SHAPE = (12, 16, 3)


def pictures(count, shape=SHAPE, seed=0):
    """Blocks of colour with a little noise: unlike pure noise, they still differ after pooling."""
    rng = np.random.default_rng(seed)
    blocks = rng.uniform(-80, 335, (count, 2, 2, shape[2]))
    large = blocks.repeat(shape[0] // 2, axis=1).repeat(shape[1] // 2, axis=2)
    return np.clip(large + rng.normal(0, 20, large.shape), 0, 255).astype(np.uint8)


def network(body, shape=SHAPE):
    """The model that `body` wires up, with seeded weights and no bias or statistic at its default."""
    image = keras.Input(shape)
    model = keras.Model(image, body(image))
    rng = np.random.default_rng(0)
    for layer in model.layers:
        for weight in layer.weights:
            if "kernel" in weight.name:
                fan_in = np.prod(weight.shape[: 2 if "depthwise_kernel" in weight.name else -1])
                weight.assign(rng.normal(0, 1.3 / np.sqrt(fan_in), weight.shape))
            elif "gamma" in weight.name or "variance" in weight.name:
                weight.assign(rng.uniform(0.6, 1.5, weight.shape))
            else:
                weight.assign(rng.normal(0, 0.2, weight.shape))
    return model


def chain(x, *steps):
    for step in steps:
        x = step(x)
    return x


def stem(x, *steps):
    return chain(x, layers.Rescaling(1 / 255), layers.Conv2D(8, 3, padding="same"), *steps)


def head(x, classes=4):
    return chain(x, layers.GlobalAveragePooling2D(), layers.Dropout(0.5), layers.Dense(classes))


def hard_sigmoid(x):
    return chain(x, layers.Rescaling(1, 3), layers.ReLU(6), layers.Rescaling(1 / 6))


def residual(x):
    x = stem(x, layers.BatchNormalization(), layers.ReLU())
    y = chain(x, layers.Conv2D(8, 3, 2, "same", use_bias=False), layers.BatchNormalization())
    x = layers.Activation("relu")(layers.Add()([y, layers.Conv2D(8, 1, 2, "same")(x)]))
    return chain(x, layers.AveragePooling2D((6, 8)), layers.Flatten(), layers.Dense(4))


def mobile(x):
    x = chain(
        x,
        layers.Rescaling(1 / 127.5, -1),
        layers.ZeroPadding2D(((0, 1), (0, 1))),
        layers.Conv2D(8, 3, 2),
        layers.BatchNormalization(),
    )
    x = layers.Multiply()([x, hard_sigmoid(x)])
    x = chain(
        x,
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2),
        layers.BatchNormalization(),
        layers.ReLU(6),
    )
    gate = chain(
        x,
        layers.GlobalAveragePooling2D(keepdims=True),
        layers.Conv2D(4, 1, activation="relu"),
        layers.Conv2D(16, 1),
        hard_sigmoid,
    )
    x = layers.Multiply()([x, gate])
    return chain(x, layers.GlobalAveragePooling2D(keepdims=True), layers.Conv2D(4, 1), layers.Flatten())


def excited(x):
    x = stem(x, layers.Activation("swish"))
    gate = chain(x, layers.GlobalAveragePooling2D(), layers.Dense(8, "sigmoid"))
    x = layers.Multiply()([gate, x])
    gate = chain(x, layers.GlobalMaxPooling2D(), layers.Reshape((1, 1, 8)), layers.Dense(8), hard_sigmoid)
    return head(layers.Multiply()([x, gate]))


def tutorial(x):
    return chain(
        x,
        layers.Rescaling([1 / 60, 1 / 55, 1 / 63], [-2, -2, -1.6]),
        layers.Conv2D(8, (3, 2), activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
        layers.SeparableConv2D(8, 3, padding="same", depth_multiplier=2, activation="relu"),
        layers.SpatialDropout2D(0.2),
        layers.AveragePooling2D(2, padding="same"),
        layers.BatchNormalization(),
        layers.Flatten(),
        layers.Dense(12, "relu"),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.Dense(4),
    )


def branching(x):
    x = stem(x, layers.ReLU())
    parts = [
        x,
        chain(x, layers.Conv2D(4, 3, padding="same", dilation_rate=2), layers.LeakyReLU(0.3)),
        chain(x, layers.DepthwiseConv2D(3, padding="same", dilation_rate=2), layers.ReLU(0.5)),
        layers.Conv2D(2, 1, activation="sigmoid")(x),
    ]
    x = chain(layers.Concatenate()(parts), layers.ZeroPadding2D((1, 2)), layers.Conv2D(8, 3, (2, 1)))
    x = layers.Add()([x, layers.ReLU(6)(x), layers.MaxPooling2D(3, 1, "same")(x)])
    return chain(x, head, layers.BatchNormalization())


def pyramid(x):
    x = stem(x, layers.ReLU())
    coarse = chain(x, layers.Conv2D(8, 3, (3, 2), "same"), layers.UpSampling2D((3, 2)))
    return head(layers.Add()([x, coarse]))


BODIES = (residual, mobile, excited, tutorial, branching, pyramid)
