"""A trainable model that rounds wherever the int8 one will, on tensorflow-model-optimization.

The toolkit's own `quantize_model` is not used: its ranges ignore the data for thousands of steps,
it rejects common layers, and it trains frozen kernels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pipeline.backend.frameworks import keras, tf, tfmot
from pipeline.quantization.calibration import KEEP_GRID, align_concatenations, calibrate
from pipeline.quantization.deployable import check_deployable
from pipeline.quantization.folding import fold
from pipeline.quantization.graph import WEIGHTED, Node, in_order
from pipeline.quantization.lowering import lower
from pipeline.quantization.operators import compute
from stm32_export.tflite import Grid

toolkit: Any = tfmot.quantization.keras


def calibrated(model: keras.Model, images: np.ndarray, per_channel_dense: bool = False) -> keras.Model:
    """A fake-quantized copy of a model of fixed size, with ranges from uint8 `images`; logits out.

    Untrained, it is the post-training quantization. All its state is in `weights`: to copy it, call
    this again and `set_weights`, for it can be neither cloned nor saved.
    """
    check_deployable(model)
    output = fold(lower(model))
    align_concatenations(output)
    grids = calibrate(output, images)

    first, *rest = in_order(output)
    tensors = {first: keras.Input(first.shape, dtype="float32", name="image")}
    for index, node in enumerate(rest):
        config = Int8Config(grids[node], per_channel=per_channel_dense or node.op != "dense")
        layer = Quantized(Operator(node, f"{node.op}_{index}"), config, name_prefix="", dtype="float32")
        tensors[node] = layer([tensors[source] for source in node.inputs])
    return keras.Model(tensors[first], tensors[output], name="fake_quantized")


def _add_weight(layer: keras.layers.Layer, name: str, value: Any, **options: Any) -> tf.Variable:
    array = np.asarray(value, np.float32)
    return layer.add_weight(name, array.shape, initializer=lambda *_, **__: tf.constant(array), **options)


class Operator(keras.layers.Layer):
    """One graph node as a layer."""

    def __init__(self, node: Node, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.node = node
        self.rounded_kernel = None

    def build(self, input_shape: Any) -> None:
        node, self.bias = self.node, None
        if node.op in WEIGHTED:
            self.kernel = _add_weight(
                self, "kernel", node.kernel, trainable=node.trainable, constraint=node.kernel_constraint
            )
            self.bias = _add_weight(
                self, "bias", node.bias, trainable=node.trainable, constraint=node.bias_constraint
            )

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape((None, *self.node.shape))

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        kernel, self.rounded_kernel = self.rounded_kernel, None
        return compute(self.node, inputs, kernel, self.bias)


class KernelQuantizer(toolkit.quantizers.Quantizer):
    """Rounds kernel x gain to -127..127, with a scale that follows the weights as they train."""

    def __init__(self, per_channel: bool) -> None:
        self.per_channel = per_channel

    def build(self, tensor_shape: Any, name: str, layer: "Quantized") -> dict[str, Any]:
        layer.gain = _add_weight(layer, "gain", layer.node.gain, trainable=False)
        return {"gain": layer.gain, "channels": layer.node.shape[-1] if self.per_channel else 1}

    def __call__(self, inputs: tf.Tensor, training: bool, weights: dict[str, Any], **_: Any) -> tf.Tensor:
        kernel = inputs * weights["gain"]
        columns = tf.reshape(kernel, (-1, weights["channels"]))
        scale = tf.maximum(tf.reduce_max(tf.abs(columns), axis=0) / 127, 1e-30)
        rounded = tf.reshape(tf.round(columns / scale) * scale, kernel.shape)
        return kernel + tf.stop_gradient(rounded - kernel)

    def get_config(self) -> dict[str, Any]:
        return {"per_channel": self.per_channel}


class ActivationQuantizer(toolkit.quantizers.Quantizer):
    """Rounds to a calibrated grid, which training leaves alone."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def build(self, tensor_shape: Any, name: str, layer: "Quantized") -> dict[str, Any]:
        layer.grid = _add_weight(layer, "grid", [self.grid.scale, self.grid.zero_point], trainable=False)
        return {"grid": layer.grid}

    def __call__(self, inputs: tf.Tensor, training: bool, weights: dict[str, Any], **_: Any) -> tf.Tensor:
        scale, zero_point = tf.unstack(weights["grid"])
        low, high = (-128 - zero_point) * scale, (127 - zero_point) * scale

        @tf.custom_gradient
        def rounded(x: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            def backward(gradient: tf.Tensor) -> tf.Tensor:
                if x.shape.rank > 2:
                    return gradient  # a mask would cost passes over a feature map that is rarely clipped
                # A clipped logit may come back into range, but nothing is gained by driving it further out.
                outward = tf.where(gradient < 0, x > high, x < low)
                return tf.where(outward, 0.0, gradient)

            return tf.quantization.fake_quant_with_min_max_vars(x, low, high), backward

        return rounded(inputs)

    def get_config(self) -> dict[str, Any]:
        return {"grid": self.grid}


class Int8Config(toolkit.QuantizeConfig):
    """Rounds an Operator's kernel, and its output after the fused activation."""

    def __init__(self, grid: Grid, per_channel: bool) -> None:
        self.grid = grid
        self.per_channel = per_channel

    def get_weights_and_quantizers(self, layer: Operator) -> list[tuple[tf.Variable, KernelQuantizer]]:
        return [(layer.kernel, KernelQuantizer(self.per_channel))] if layer.node.op in WEIGHTED else []

    def set_quantize_weights(self, layer: Operator, quantize_weights: list[tf.Tensor]) -> None:
        if quantize_weights:
            (layer.rounded_kernel,) = quantize_weights

    def get_activations_and_quantizers(self, layer: Operator) -> list:
        return []

    def set_quantize_activations(self, layer: Operator, quantize_activations: list) -> None:
        pass

    def get_output_quantizers(self, layer: Operator) -> list[ActivationQuantizer]:
        only_moves_values = layer.node.op in KEEP_GRID and layer.node.op != "average_pool"
        return [] if only_moves_values else [ActivationQuantizer(self.grid)]

    def get_config(self) -> dict[str, Any]:
        return {"grid": self.grid, "per_channel": self.per_channel}


class Quantized(toolkit.QuantizeWrapperV2):
    """The toolkit's wrapper around an Operator. Its quantizers add the weights `gain` and `grid`."""

    @property
    def node(self) -> Node:
        return self.layer.node

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return self.layer.trainable_weights  # the base class adds every kernel, frozen or not

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        del self.optimizer_step  # never read, and as an integer it could not be averaged

    @tf.autograph.experimental.do_not_convert  # there is no control flow, and converting takes seconds
    def call(self, inputs: list[tf.Tensor], training: bool | None = None) -> tf.Tensor:
        return super().call(inputs, training=False)
