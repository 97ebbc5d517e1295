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
from pipeline.quantization.rounding import FOUR_BITS, WeightLevels, choose_levels
from stm32_export.tflite import Grid

toolkit: Any = tfmot.quantization.keras


def calibrated(
    model: keras.Model, images: np.ndarray, per_channel_dense: bool = False, weight_bits: int = 8
) -> keras.Model:
    """A fake-quantized copy of a model of fixed size, with ranges from uint8 `images`; logits out.

    Untrained, it is the post-training quantization. All its state is in `weights`: to copy it, call
    this again and `set_weights`, for it can be neither cloned nor saved.
    """
    check_deployable(model)
    output = fold(lower(model))
    align_concatenations(output)
    calibration = calibrate(output, images)

    first, *rest = in_order(output)
    levels = choose_levels(rest, weight_bits)
    tensors = {first: keras.Input(first.shape, dtype="float32", name="image")}
    for index, node in enumerate(rest):
        node.trainable |= levels.get(node) is FOUR_BITS  # frozen or not, rounding has changed it
        per_channel = per_channel_dense or node.op != "dense"
        kernel = KernelQuantizer(levels[node], per_channel) if node in levels else None
        operator = OperatorLayer(node, calibration.mean_inputs.get(node), f"{node.op}_{index}")
        config, inputs = Int8Config(calibration.grids[node], kernel), [tensors[x] for x in node.inputs]
        # Keras takes a dynamic layer's word for its shape, where it would trace it. It then builds none.
        layer = QuantizedLayer(operator, config, name_prefix="", dtype="float32", dynamic=True)
        with tf.name_scope(layer.name):
            layer.build([tensor.shape for tensor in inputs])
        tensors[node] = layer(inputs)
    return keras.Model(tensors[first], tensors[output], name="fake_quantized")


def _add_weight(layer: keras.layers.Layer, name: str, value: Any, **options: Any) -> tf.Variable:
    array = np.asarray(value, np.float32)
    return layer.add_weight(name, array.shape, initializer=lambda *_, **__: tf.constant(array), **options)


class OperatorLayer(keras.layers.Layer):
    """One graph node as a layer.

    Rounding a kernel shifts the mean of each output, which is most of what a MobileNet loses at eight
    bits. So the bias always takes that shift back, however the kernel is rounded or trained.
    """

    def __init__(self, node: Node, mean_inputs: np.ndarray | None, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.node, self._mean_inputs = node, mean_inputs
        self.rounded_kernel = None

    def build(self, input_shape: Any) -> None:
        node = self.node
        if node.op in WEIGHTED:
            self.kernel = _add_weight(
                self, "kernel", node.kernel, trainable=node.trainable, constraint=node.kernel_constraint
            )
            self.bias = _add_weight(
                self, "bias", node.bias, trainable=node.trainable, constraint=node.bias_constraint
            )
            self.mean_inputs = _add_weight(self, "mean_inputs", self._mean_inputs, trainable=False)

    def bias_for(self, rounded_kernel: tf.Tensor) -> tf.Tensor:
        lost = (
            tf.constant(self.node.kernel * self.node.gain, tf.float32) - rounded_kernel
        ) * self.mean_inputs
        return self.bias + tf.reduce_sum(tf.reshape(lost, (-1, self.node.shape[-1])), axis=0)

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape((None, *self.node.shape))

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        kernel, self.rounded_kernel = self.rounded_kernel, None
        return compute(self.node, inputs, kernel, None if kernel is None else self.bias_for(kernel))


class KernelQuantizer(toolkit.quantizers.Quantizer):
    """Rounds kernel x gain to its levels, with scales that are learned (Esser et al., 2020)."""

    def __init__(self, levels: WeightLevels, per_channel: bool) -> None:
        self.levels, self.per_channel = levels, per_channel

    def build(self, tensor_shape: Any, name: str, layer: "QuantizedLayer") -> dict[str, Any]:
        node = layer.node
        columns = (node.kernel * node.gain).reshape(-1, node.shape[-1] if self.per_channel else 1)
        layer.gain = _add_weight(layer, "gain", node.gain, trainable=False)
        # A logarithm keeps it positive, and makes a step the same share of a small scale as of a large one.
        scales = np.log(self.levels.best_scales(columns))
        layer.log_scales = _add_weight(layer, "log_scales", scales, trainable=node.trainable)
        return {"gain": layer.gain, "log_scales": layer.log_scales}

    def __call__(self, inputs: tf.Tensor, training: bool, weights: dict[str, Any], **_: Any) -> tf.Tensor:
        scales = tf.exp(weights["log_scales"])
        columns = tf.reshape(inputs * weights["gain"], (-1, scales.shape[0]))
        return tf.reshape(self.levels.nearest(columns / scales) * scales, inputs.shape)

    def get_config(self) -> dict[str, Any]:
        return {"levels": self.levels, "per_channel": self.per_channel}


class ActivationQuantizer(toolkit.quantizers.Quantizer):
    """Rounds to a calibrated grid, which training leaves alone."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    def build(self, tensor_shape: Any, name: str, layer: "QuantizedLayer") -> dict[str, Any]:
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
    """Rounds an OperatorLayer's kernel, and its output after the fused activation."""

    def __init__(self, grid: Grid, kernel: KernelQuantizer | None) -> None:
        self.grid, self.kernel = grid, kernel

    def get_weights_and_quantizers(self, layer: OperatorLayer) -> list[tuple[tf.Variable, KernelQuantizer]]:
        return [(layer.kernel, self.kernel)] if self.kernel else []

    def set_quantize_weights(self, layer: OperatorLayer, quantize_weights: list[tf.Tensor]) -> None:
        if quantize_weights:
            (layer.rounded_kernel,) = quantize_weights

    def get_activations_and_quantizers(self, layer: OperatorLayer) -> list:
        return []

    def set_quantize_activations(self, layer: OperatorLayer, quantize_activations: list) -> None:
        pass

    def get_output_quantizers(self, layer: OperatorLayer) -> list[ActivationQuantizer]:
        only_moves_values = layer.node.op in KEEP_GRID and layer.node.op != "average_pool"
        return [] if only_moves_values else [ActivationQuantizer(self.grid)]

    def get_config(self) -> dict[str, Any]:
        return {"grid": self.grid, "kernel": self.kernel}


class QuantizedLayer(toolkit.QuantizeWrapperV2):
    """The toolkit's wrapper around an OperatorLayer. Its quantizers add `gain`, `log_scales` and `grid`."""

    @property
    def node(self) -> Node:
        return self.layer.node

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        # The base class adds every kernel, frozen or not.
        kernel_and_bias = self.layer.trainable_weights
        return [*kernel_and_bias, self.log_scales] if kernel_and_bias else []

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return self.layer.compute_output_shape(input_shape)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        del self.optimizer_step  # never read, and as an integer it could not be averaged

    @tf.autograph.experimental.do_not_convert  # there is no control flow, and converting takes seconds
    def call(self, inputs: list[tf.Tensor], training: bool | None = None) -> tf.Tensor:
        return super().call(inputs, training=False)
