"""Keras layers as graph nodes, one for one. Supporting a layer is a function and a row of LAYERS."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.quantization.graph import Node, as_conv, reshaped

Layer: TypeAlias = keras.layers.Layer
Shape = tuple[int, ...]


def lower(model: keras.Model) -> Node:
    """The logits of a deployable model of fixed size: a vector, or a grid of them."""
    nodes = {id(model.inputs[0]): Node("input", [], tuple(model.inputs[0].shape[1:]))}
    path = [model.outputs[0]]
    while path:
        tensor = path[-1]
        layer, sources = tensor.node.layer, tensor.node.keras_inputs
        if waiting := [source for source in sources if id(source) not in nodes]:
            path.append(waiting[0])
            continue
        inputs = [nodes[id(source)] for source in sources]
        node = LAYERS[type(layer).__name__](layer, inputs, tuple(tensor.shape[1:]))
        nodes[id(path.pop())] = ACTIVATIONS[activation_name(layer)](node)
    output = nodes[id(model.outputs[0])]
    while output.op in ("softmax", "reshape"):
        output = output.source
    shape = tuple(model.outputs[0].shape[1:])
    is_grid = len(shape) == 3 and shape[:2] != (1, 1)
    return reshaped(output, shape if is_grid else (math.prod(shape),))


def activation_name(layer: Layer) -> str:
    activation = getattr(layer, "activation", keras.activations.linear)
    return getattr(activation, "__name__", type(activation).__name__)


def _elementwise(op: str, x: Node) -> Node:
    return Node(op, [x], x.shape)


def _clamp(x: Node, ceiling: float = math.inf) -> Node:
    return Node("relu", [x], x.shape, ceiling=ceiling)


def _affine(x: Node, gain: Any, bias: Any, trainable: bool = False) -> Node:
    gain, bias = (np.broadcast_to(np.ravel(v).astype(float), x.shape[-1:]) for v in (gain, bias))
    return Node("affine", [x], x.shape, gain=gain, bias=bias, trainable=trainable)


def _swish(x: Node) -> Node:
    return Node("mul", [x, _elementwise("sigmoid", x)], x.shape)


def _weighted(op: str, layer: Layer, x: Node, shape: Shape, kernel: Any, bias: Any, **window: Any) -> Node:
    return Node(
        op,
        [x],
        shape,
        kernel=kernel.numpy(),
        bias=np.zeros(shape[-1]) if bias is None else bias.numpy().astype(float),
        trainable=layer.trainable,
        kernel_constraint=kernel.constraint,
        bias_constraint=None if bias is None else bias.constraint,
        **window,
    )


def _window(layer: Layer) -> dict[str, Any]:
    return {
        "window": tuple(getattr(layer, "kernel_size", None) or layer.pool_size),
        "strides": tuple(layer.strides),
        "dilation": tuple(getattr(layer, "dilation_rate", (1, 1))),
        "padding": layer.padding.upper(),
    }


def _conv(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    return _weighted("conv", layer, inputs[0], shape, layer.kernel, layer.bias, **_window(layer))


def _depthwise(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    kernel = layer.depthwise_kernel
    return _weighted("depthwise", layer, inputs[0], shape, kernel, layer.bias, **_window(layer))


def _separable(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    between = (*shape[:2], layer.pointwise_kernel.shape[2])
    x = _weighted("depthwise", layer, inputs[0], between, layer.depthwise_kernel, None, **_window(layer))
    return _weighted("conv", layer, x, shape, layer.pointwise_kernel, layer.bias)


def _dense(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    node = _weighted("dense", layer, inputs[0], shape, layer.kernel, layer.bias)
    return as_conv(node) if len(shape) == 3 else node


def _batch_norm(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    gamma = layer.gamma.numpy() if layer.scale else 1
    beta = layer.beta.numpy() if layer.center else 0
    gain = gamma / np.sqrt(layer.moving_variance.numpy().astype(float) + layer.epsilon)
    return _affine(inputs[0], gain, beta - gain * layer.moving_mean.numpy(), layer.trainable)


def _leaky_relu(x: Node, slope: float) -> Node:
    return Node("leaky_relu", [x], x.shape, slope=float(slope))


def _relu(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    if layer.negative_slope:
        return _leaky_relu(inputs[0], layer.negative_slope)
    return _clamp(inputs[0], math.inf if layer.max_value is None else float(layer.max_value))


def _merge(op: str, layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    def pair(a: Node, b: Node) -> Node:
        return Node(op, [a, b], np.broadcast_shapes(a.shape, b.shape))

    return reduce(pair, [reshaped(x, (1,) * (len(shape) - len(x.shape)) + x.shape) for x in inputs])


def _concatenate(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    return Node("concat", inputs, shape, axis=layer.axis % (len(shape) + 1))


def _pool(op: str, layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    return Node(op, inputs, shape, **_window(layer))


def _global_max(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    return reshaped(Node("max_pool", inputs, (1, 1, shape[-1]), window=inputs[0].shape[:2]), shape)


def _reshape(layer: Layer, inputs: list[Node], shape: Shape) -> Node:
    return reshaped(inputs[0], shape)


ACTIVATIONS: dict[str, Callable[[Node], Node]] = {
    "linear": lambda x: x,
    "relu": _clamp,
    "sigmoid": partial(_elementwise, "sigmoid"),
    "swish": _swish,
    "softmax": partial(_elementwise, "softmax"),
}

LAYERS: dict[str, Callable[[Layer, list[Node], Shape], Node]] = {
    "Conv2D": _conv,
    "DepthwiseConv2D": _depthwise,
    "SeparableConv2D": _separable,
    "Dense": _dense,
    "BatchNormalization": _batch_norm,
    "Rescaling": lambda layer, inputs, shape: _affine(inputs[0], layer.scale, layer.offset),
    "ReLU": _relu,
    "LeakyReLU": lambda layer, inputs, shape: _leaky_relu(inputs[0], layer.alpha),
    "Softmax": lambda layer, inputs, shape: Node("softmax", inputs, shape),
    "Add": partial(_merge, "add"),
    "Multiply": partial(_merge, "mul"),
    "Concatenate": _concatenate,
    "MaxPooling2D": partial(_pool, "max_pool"),
    "AveragePooling2D": partial(_pool, "average_pool"),
    "GlobalMaxPooling2D": _global_max,
    "GlobalAveragePooling2D": lambda layer, inputs, shape: Node("mean", inputs, shape),
    "ZeroPadding2D": lambda layer, inputs, shape: Node("pad", inputs, shape, margins=layer.padding),
    "UpSampling2D": lambda layer, inputs, shape: Node("upsample", inputs, shape),
    "Flatten": _reshape,
    "Reshape": _reshape,
    # These change nothing at inference. An Activation's function is applied as any other layer's is.
    **dict.fromkeys(("Activation", "Dropout", "SpatialDropout2D"), _reshape),
}
