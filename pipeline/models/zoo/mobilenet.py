"""MobileNets. `width` is the papers' alpha, and each shrinks the image 32 times."""

from pipeline.backend.frameworks import keras, tf
from pipeline.models.zoo.blocks import conv_bn, depthwise_bn, scaled


def separable(x: tf.Tensor, name: str, filters: int, stride: int = 1) -> tf.Tensor:
    """A depthwise 3x3 convolution, then a 1x1."""
    x = depthwise_bn(x, f"{name}_depthwise", stride=stride, activation="relu6")
    return conv_bn(x, f"{name}_pointwise", filters, kernel=1, activation="relu6")


def inverted_residual(x: tf.Tensor, name: str, filters: int, stride: int, expansion: int) -> tf.Tensor:
    """Widen, filter depthwise, narrow again; added to its input when the shapes agree."""
    y = conv_bn(_widened(x, name, stride, expansion), f"{name}_project", filters, kernel=1, activation=None)
    return keras.layers.Add(name=f"{name}_add")([x, y]) if stride == 1 and x.shape[-1] == filters else y


def mobilenet_v1(x: tf.Tensor, width: float, blocks: int | None = None) -> tf.Tensor:
    """Howard et al., 2017."""
    early = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]
    return _separable_stack(x, width, [*early, (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)][:blocks])


def fd_mobilenet(x: tf.Tensor, width: float) -> tf.Tensor:
    """Qin et al., 2018: MobileNet's blocks, with the image shrunk sooner."""
    early = [(64, 2), (128, 2), (128, 1), (256, 2), (256, 1)]
    return _separable_stack(x, width, [*early, (512, 2), *[(512, 1)] * 4, (1024, 1)])


def mobilenet_v2(x: tf.Tensor, width: float, blocks: int | None = None) -> tf.Tensor:
    """Sandler et al., 2018. Cut short, it ends where its last block is widest."""
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    rows = [
        (f"stage{stage}_block{block}", channels, stride if block == 1 else 1, 1 if stage == 1 else 6)
        for stage, (channels, count, stride) in enumerate(stages, 1)
        for block in range(1, count + 1)
    ]
    x = conv_bn(x, "stem", scaled(32, width, multiple=8), stride=2, activation="relu6")
    for number, (name, channels, stride, expansion) in enumerate(rows, 1):
        if number == blocks:
            return _widened(x, name, stride, expansion)
        x = inverted_residual(x, name, scaled(channels, width, multiple=8), stride, expansion)
    return conv_bn(x, "features", scaled(1280, max(width, 1), multiple=8), kernel=1, activation="relu6")


def _widened(x: tf.Tensor, name: str, stride: int, expansion: int) -> tf.Tensor:
    if expansion > 1:
        x = conv_bn(x, f"{name}_expand", x.shape[-1] * expansion, kernel=1, activation="relu6")
    return depthwise_bn(x, f"{name}_depthwise", stride=stride, activation="relu6")


def _separable_stack(x: tf.Tensor, width: float, blocks: list[tuple[int, int]]) -> tf.Tensor:
    x = conv_bn(x, "stem", scaled(32, width), stride=2, activation="relu6")
    for block, (channels, stride) in enumerate(blocks, 1):
        x = separable(x, f"block{block}", scaled(channels, width), stride)
    return x
