"""A flat model's forward pass, as a function that changes no state.

Keras' own pass updates BatchNorm's statistics and Dropout's generator. So two cannot run at once, and
a checkpoint cannot repeat one. This one also folds a BatchNorm into the convolution before it wherever
it can, for on a CPU a MobileNet spends longer normalising than convolving.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from pipeline.backend.convolutions import convolution, depthwise
from pipeline.backend.frameworks import keras, tf

Layer: TypeAlias = keras.layers.Layer
Norm = keras.layers.BatchNormalization

# A covariance costs inputs² multiplications a pixel, and normalising about this many for each output.
_COST_OF_NORMALISING = 16


@dataclass
class Pass:
    """Outputs are by layer name. A convolution that was folded has none of its own."""

    logits: tf.Tensor = None
    outputs: dict[str, tf.Tensor] = field(default_factory=dict)
    statistics: dict[str, tf.Tensor] = field(default_factory=dict)  # a learning norm's mean and variance


def forward(
    model: keras.Model, images: tf.Tensor, learning: bool = False, dropout_key: tf.Tensor | None = None
) -> Pass:
    """With `learning`, BatchNorms that are not frozen use the statistics of `images`.

    Dropout's masks follow from `dropout_key` and the layer's place. With no key nothing is dropped.
    """
    nodes = [
        node for depth in sorted(model._nodes_by_depth, reverse=True) for node in model._nodes_by_depth[depth]
    ]
    readers = Counter(id(tensor) for node in nodes for tensor in node.keras_inputs)
    folded = {
        id(source)
        for node in nodes
        for source in node.keras_inputs
        if readers[id(source)] == 1 and _can_fold(source.node.layer, node.layer, learning)
    }
    done, values = Pass(), {id(model.input): tf.cast(images, tf.float32)}
    for place, node in enumerate(nodes):
        if node.is_input or id(node.outputs) in folded:
            continue
        layer, source = node.layer, node.keras_inputs[0]
        norm_learns = learning and isinstance(layer, Norm) and layer.trainable
        if id(source) in folded:
            before, x = source.node.layer, values[id(source.node.keras_inputs[0])]
            if norm_learns:
                done.statistics[layer.name] = _statistics_after(before, x)
            y = _convolve_and_normalise(before, layer, x, done.statistics.get(layer.name))
        else:
            x = tf.nest.map_structure(lambda tensor: values[id(tensor)], node.call_args[0])
            if norm_learns:
                y, done.statistics[layer.name] = _normalise(layer, x)
            elif type(layer) is keras.layers.Conv2D:
                y = layer.activation(_convolve(layer, x, layer.kernel, layer.bias))
            elif isinstance(layer, keras.layers.Dropout) and dropout_key is not None:
                key, shape = tf.random.fold_in(dropout_key, place), layer._get_noise_shape(x)
                y = tf.nn.experimental.stateless_dropout(x, layer.rate, key, noise_shape=shape)
            else:
                y = layer(x, training=False)
        values[id(node.outputs)] = done.outputs[layer.name] = y
    done.logits = values[id(model.output)]
    return done


def penalty(model: keras.Model, done: Pass) -> tf.Tensor:
    """What the layers' regularizers add to the loss."""
    rows = tf.cast(tf.shape(done.logits)[0], tf.float32)
    of_weights = [loss() for layer in model.layers for loss in layer._callable_losses]
    of_outputs = [
        layer.activity_regularizer(done.outputs[layer.name]) / rows
        for layer in model.layers
        if layer.activity_regularizer
    ]
    return sum(of_weights + of_outputs, tf.constant(0.0))


def learning_norms(model: keras.Model) -> list[Layer]:
    return [layer for layer in model.layers if isinstance(layer, Norm) and layer.trainable]


def _can_fold(layer: Layer, norm: Layer, learning: bool) -> bool:
    if not isinstance(norm, Norm) or type(layer) not in (keras.layers.Conv2D, keras.layers.DepthwiseConv2D):
        return False
    if layer.activation is not keras.activations.linear or layer.activity_regularizer:
        return False
    if not (learning and norm.trainable):
        return True
    pointwise = type(layer) is keras.layers.Conv2D and layer.kernel_size == layer.strides == (1, 1)
    return pointwise and layer.kernel.shape[2] ** 2 <= _COST_OF_NORMALISING * layer.filters


def _convolve(layer: Layer, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor | None) -> tf.Tensor:
    operation = convolution if type(layer) is keras.layers.Conv2D else depthwise
    return operation(x, kernel, bias, layer.strides, layer.padding.upper(), layer.dilation_rate)


def _statistics_after(layer: Layer, x: tf.Tensor) -> tf.Tensor:
    """The mean and variance of a 1x1 convolution's many outputs, from the covariance of its few inputs."""
    kernel = tf.reshape(layer.kernel, layer.kernel.shape[2:])
    rows = tf.reshape(x, (-1, kernel.shape[0]))
    mean = tf.reduce_mean(rows, axis=0, keepdims=True)
    centred = rows - tf.stop_gradient(mean)
    covariance = tf.matmul(centred, centred, transpose_a=True) / tf.cast(tf.shape(rows)[0], tf.float32)
    variance = tf.nn.relu(tf.reduce_sum(kernel * (covariance @ kernel), axis=0))
    return tf.stack([tf.squeeze(mean @ kernel, 0) + (layer.bias if layer.use_bias else 0), variance])


def _convolve_and_normalise(
    layer: Layer, norm: Layer, x: tf.Tensor, statistics: tf.Tensor | None
) -> tf.Tensor:
    mean, variance = (
        (norm.moving_mean, norm.moving_variance) if statistics is None else tf.unstack(statistics)
    )
    gamma, beta = _scale_and_shift(norm)
    gain = gamma * tf.math.rsqrt(variance + norm.epsilon)
    bias = beta + gain * ((layer.bias if layer.use_bias else 0) - mean)
    if type(layer) is keras.layers.Conv2D:
        return _convolve(layer, x, layer.kernel * gain, bias)
    kernel = layer.depthwise_kernel
    return _convolve(layer, x, kernel * tf.reshape(gain, kernel.shape[2:]), bias)


def _normalise(norm: Layer, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    image = x if x.shape.rank == 4 else tf.reshape(x, (-1, 1, 1, x.shape[-1]))
    y, *statistics = tf.compat.v1.nn.fused_batch_norm(image, *_scale_and_shift(norm), epsilon=norm.epsilon)
    return (y if x.shape.rank == 4 else tf.reshape(y, tf.shape(x))), tf.stack(statistics)


def _scale_and_shift(norm: Layer) -> tuple[tf.Tensor, tf.Tensor]:
    channels = norm.moving_mean.shape
    return norm.gamma if norm.scale else tf.ones(channels), norm.beta if norm.center else tf.zeros(channels)
