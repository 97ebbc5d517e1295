"""ONNX files through tf2onnx: QDQ from the `.tflite`, so that both hold the same integers, and float."""

import os
import warnings
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

import onnx
from onnx import helper, numpy_helper

with patch.dict(os.environ):  # both set variables as they load
    import tensorflow as tf
    from tf2onnx import convert, optimizer
    from tf2onnx.graph import GraphUtil

_OPSET = 14  # the oldest with scales by channel and HardSwish


class _Transposes(optimizer.TransposeOptimizer):
    """Cancels the Transposes that tf2onnx's own leaves around hard swish and squeeze-and-excite."""

    def _initialize_handlers(self) -> None:
        super()._initialize_handlers()
        self._handler_map["HardSwish"] = self._simple_through_handler

    def post_optimize_action(self) -> None:
        """The base turns 1 x 1 Transposes into Reshapes here, which later rounds can no longer cancel."""


def quantized_onnx(tflite: Path) -> bytes:
    """The int8 model in QDQ form, with the same input and output."""
    with warnings.catch_warnings(), patch.dict(optimizer._optimizers, optimize_transpose=_Transposes):
        warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")
        model, _ = convert.from_tflite(str(tflite), opset=_OPSET)
    model = GraphUtil.optimize_model_proto(model, catch_errors=False)  # now they may become Reshapes
    _flatten_channels_first(model)
    _keep_activations_signed(model.graph)
    return _finish(model)


def float_onnx(keras_model: Any, shape: tuple[int, int, int]) -> bytes:
    """A float Keras 2 model, for one image of height x width x channels."""
    signature = [tf.TensorSpec((1, *shape), tf.float32, name="image")]
    model, _ = convert.from_keras(keras_model, signature, opset=_OPSET)
    (output,) = model.graph.output
    (last,) = [node for node in model.graph.node if output.name in node.output]
    last.output[0] = output.name = "scores"
    return _finish(model)


def _flatten_channels_first(model: onnx.ModelProto) -> None:
    """Reorder the weights of the dense layer after a Flatten once, instead of the image on every run."""
    graph = model.graph
    maker = {node.output[0]: node for node in graph.node}
    readers = Counter(name for node in graph.node for name in node.input)
    constants = {constant.name: constant for constant in graph.initializer}
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    shapes = {value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in inferred}

    for dense in [node for node in graph.node if node.op_type == "Gemm"]:
        chain = [dense]
        while len(chain) < 4 and chain[-1].input[0] in maker and readers[chain[-1].input[0]] == 1:
            chain.append(maker[chain[-1].input[0]])
        if [node.op_type for node in chain[1:]] != ["DequantizeLinear", "Reshape", "Transpose"]:
            continue
        reshape, transpose = chain[2:]
        kernel = constants[maker[dense.input[1]].input[0]]  # inputs x outputs
        by_pixel = numpy_helper.to_array(kernel).reshape(*shapes[transpose.output[0]][1:], -1)
        by_channel = by_pixel.transpose(2, 0, 1, 3).reshape(kernel.dims)
        kernel.CopyFrom(numpy_helper.from_array(by_channel, kernel.name))
        reshape.input[0] = transpose.input[0]
        graph.node.remove(transpose)


def _keep_activations_signed(graph: onnx.GraphProto) -> None:
    """Give each QuantizeLinear a spare reader, whose output nothing uses.

    On x86, ONNX Runtime turns an int8 tensor with one reader into uint8, for kernels that add pairs
    of products in 16 bits. Without VNNI those sums saturate, and answers change with no warning.
    """
    for node in [node for node in graph.node if node.op_type == "QuantizeLinear"]:
        (tensor,), spare = node.output, f"{node.output[0]}_spare"
        graph.node.append(helper.make_node("DequantizeLinear", [tensor, *node.input[1:]], [spare], spare))


def _finish(model: onnx.ModelProto) -> bytes:
    del model.opset_import[1:]  # tf2onnx always adds ai.onnx.ml, which importers for chips lack
    onnx.checker.check_model(model, full_check=True)  # tf2onnx only logs what it fails to convert
    return model.SerializeToString()
