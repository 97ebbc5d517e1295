"""What each graph node computes, in TensorFlow: the one definition behind calibration and training."""

import math
from collections.abc import Callable, Sequence

from pipeline.backend.convolutions import convolution, depthwise
from pipeline.backend.frameworks import tf
from pipeline.quantization.graph import WEIGHTED, Node


def compute(node: Node, inputs: Sequence[tf.Tensor], kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """The node's output for a batch. `kernel` includes the gain; only weighted nodes read the two."""
    if node.op in WEIGHTED:
        y = _OPERATORS[node.op](node, *inputs, kernel, bias)
    else:
        y = _OPERATORS[node.op](node, *inputs)
    if node.ceiling is None:
        return y
    if node.ceiling == math.inf:
        return tf.nn.relu(y)
    return tf.nn.relu6(y) if node.ceiling == 6 else tf.clip_by_value(y, 0, node.ceiling)


_OPERATORS: dict[str, Callable[..., tf.Tensor]] = {
    "conv": lambda node, x, w, bias: convolution(x, w, bias, node.strides, node.padding, node.dilation),
    "depthwise": lambda node, x, w, bias: depthwise(x, w, bias, node.strides, node.padding, node.dilation),
    "dense": lambda node, x, kernel, bias: tf.nn.bias_add(x @ kernel, bias),
    "add": lambda node, a, b: a + b,
    "mul": lambda node, a, b: a * b,
    "concat": lambda node, *parts: tf.concat(parts, node.axis),
    "max_pool": lambda node, x: tf.nn.max_pool2d(x, node.window, node.strides, node.padding),
    "average_pool": lambda node, x: tf.nn.avg_pool2d(x, node.window, node.strides, node.padding),
    "mean": lambda node, x: tf.reduce_mean(x, (1, 2), keepdims=len(node.shape) == 3),
    "pad": lambda node, x: tf.pad(x, ((0, 0), *node.margins, (0, 0))),
    "upsample": lambda node, x: tf.image.resize(x, node.shape[:2], "nearest"),
    "reshape": lambda node, x: tf.reshape(x, (-1, *node.shape)),
    "sigmoid": lambda node, x: tf.sigmoid(x),
    "hard_swish": lambda node, x: x * tf.nn.relu6(x + 3) / 6,
    "leaky_relu": lambda node, x: tf.maximum(x, 0) + node.slope * tf.minimum(x, 0),
    "softmax": lambda node, x: tf.nn.softmax(x),
    "relu": lambda node, x: x,  # its ceiling does the work
    "requantize": lambda node, x: x,
}
