"""The pieces that built-in models are made of.

Every layer is named: Keras' own names count up through a process, and would end up in the exports.
"""

from pipeline.backend.frameworks import keras, tf

Window = int | tuple[int, int]  # a side, or rows and columns


def scaled(channels: int, width: float, multiple: int = 4) -> int:
    """`channels` times `width`, as the nearest multiple that loses no more than a tenth."""
    wanted = channels * width
    nearest = max(multiple, int(wanted / multiple + 0.5) * multiple)
    return nearest if nearest >= 0.9 * wanted else nearest + multiple


def conv_bn(
    x: tf.Tensor,
    name: str,
    filters: int,
    kernel: Window = 3,
    stride: Window = 1,
    activation: str | None = "relu",
) -> tf.Tensor:
    """Convolution, BatchNorm and "relu", "relu6" or no activation: one operator once quantized."""
    convolution = keras.layers.Conv2D(
        filters, kernel, stride, "same", use_bias=False, kernel_initializer="he_normal", name=f"{name}_conv"
    )
    return _normalized(convolution(x), name, activation)


def depthwise_bn(
    x: tf.Tensor, name: str, kernel: int = 3, stride: int = 1, activation: str | None = "relu"
) -> tf.Tensor:
    """As `conv_bn`, with each channel filtered on its own."""
    convolution = keras.layers.DepthwiseConv2D(kernel, stride, "same", use_bias=False, name=f"{name}_conv")
    return _normalized(convolution(x), name, activation)


def head(features: tf.Tensor, classes: int, dropout: float) -> tf.Tensor:
    """Logits from a feature map of any size."""
    features = keras.layers.GlobalAveragePooling2D(name="pool")(features)
    if dropout:
        features = keras.layers.Dropout(dropout, name="dropout")(features)
    return keras.layers.Dense(classes, name="logits")(features)


def _normalized(x: tf.Tensor, name: str, activation: str | None) -> tf.Tensor:
    x = keras.layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
    if activation is None:
        return x
    return keras.layers.ReLU({"relu": None, "relu6": 6.0}[activation], name=f"{name}_relu")(x)
