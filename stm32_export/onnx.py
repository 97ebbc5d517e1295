"""ONNX files through tf2onnx: QDQ from the `.tflite`, so that both hold the same weights, and float."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from stm32_export.environment import environment_restored

with environment_restored():
    import tensorflow as tf
    from tf2onnx import convert, optimizer
    from tf2onnx.graph import GraphUtil
    from tf2onnx.tfonnx import process_tf_graph

_OPSET = 14  # the oldest with scales by channel and HardSwish


class _Transposes(optimizer.TransposeOptimizer):
    """Cancels the Transposes that tf2onnx's own leaves around hard swish and squeeze-and-excite."""

    def _initialize_handlers(self) -> None:
        super()._initialize_handlers()
        self._handler_map["HardSwish"] = self._simple_through_handler

    def post_optimize_action(self) -> None:
        """The base turns 1 x 1 Transposes into Reshapes here, which later rounds can no longer cancel."""


def quantized_onnx(tflite: Path, notice: str = "") -> bytes:
    """The int8 model in QDQ form, with the same input and output."""
    # These are the steps of `convert.from_tflite`, which takes no optimizers.
    with warnings.catch_warnings(), tf.device("/cpu:0"), tf.Graph().as_default():
        warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")
        graph = process_tf_graph(None, opset=_OPSET, tflite_path=str(tflite))
        optimizers = optimizer._get_optimizers() | {"optimize_transpose": _Transposes}
        model = optimizer.optimize_graph(graph, optimizers=optimizers).make_model(
            f"converted from {tflite.stem}"
        )
    model = GraphUtil.optimize_model_proto(model, catch_errors=False)  # now they may become Reshapes
    _flatten_channels_first(model)
    _make_weights_unsigned(model.graph)
    return _finish(model, notice)


def float_onnx(keras_model: Any, shape: tuple[int, int, int], notice: str = "") -> bytes:
    """A float Keras 2 model, for one image of height x width x channels."""
    signature = [tf.TensorSpec((1, *shape), tf.float32, name="image")]
    model, _ = convert.from_keras(keras_model, signature, opset=_OPSET)
    (output,) = model.graph.output
    (last,) = [node for node in model.graph.node if output.name in node.output]
    last.output[0] = output.name = "scores"
    return _finish(model, notice)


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


def _make_weights_unsigned(graph: onnx.GraphProto) -> None:
    """Adds 128 to each kernel and to its zero point, which leaves the weights' values as they are.

    On x86, ONNX Runtime makes the activations uint8. With int8 weights it then takes kernels whose 16-bit
    sums saturate on CPUs without VNNI; those for uint8 weights are exact.
    """
    constants = {constant.name: constant for constant in graph.initializer}
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")}
    unsigned = {}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.output[0] in kernels and node.input[0] in constants:
            for place in (0, 2):  # either may be shared with a node that stays int8, so each gets a copy
                values = numpy_helper.to_array(constants[node.input[place]]).astype(np.int16) + 128
                node.input[place] += "_uint8"
                unsigned[node.input[place]] = np.asarray(values, np.uint8)
    read = {name for node in graph.node for name in node.input}
    for name in constants.keys() - read:
        graph.initializer.remove(constants[name])
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in unsigned.items())


def _finish(model: onnx.ModelProto, notice: str) -> bytes:
    model.doc_string = notice
    del model.opset_import[1:]  # tf2onnx always adds ai.onnx.ml, which importers for chips lack
    onnx.checker.check_model(model, full_check=True)  # tf2onnx only logs what it fails to convert
    return model.SerializeToString()
