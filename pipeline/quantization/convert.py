"""The fake-quantized model as a `.tflite` that holds the very integers it trained with.

TensorFlow's converter is not used: it would derive the scales again, and its bytes depend on layer names.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from pipeline.backend.frameworks import keras, tf
from pipeline.quantization.calibration import KEEP_GRID
from pipeline.quantization.fake_quant import QuantizedLayer
from pipeline.quantization.graph import WEIGHTED, Node, in_order
from stm32_export.errors import Error
from stm32_export.tflite import PIXELS, PROBABILITIES, Grid, Writer

_OPERATORS = {
    "conv": "CONV_2D",
    "depthwise": "DEPTHWISE_CONV_2D",
    "dense": "FULLY_CONNECTED",
    "add": "ADD",
    "mul": "MUL",
    "concat": "CONCATENATION",
    "max_pool": "MAX_POOL_2D",
    "average_pool": "AVERAGE_POOL_2D",
    "mean": "MEAN",
    "pad": "PAD",
    "upsample": "RESIZE_NEAREST_NEIGHBOR",
    "reshape": "RESHAPE",
    "sigmoid": "LOGISTIC",
    "hard_swish": "HARD_SWISH",
    "leaky_relu": "LEAKY_RELU",
    "softmax": "SOFTMAX",
    "relu": "RELU",  # never RELU6, which does not rescale in TFLite Micro: the range is the ceiling
    "requantize": "QUANTIZE",
}


def to_tflite(model: keras.Model, ending: str = "softmax") -> bytes:
    """Full-integer, batch 1, input `pixel - 128`, then a softmax or sigmoid. `model` is `calibrated`'s."""
    writer = Writer()
    first, last, _ = write_layers(model, writer)
    scores = writer.activation("scores", model.layers[-1].node.shape, PROBABILITIES)
    writer.operator(_OPERATORS[ending], [last], scores, {"beta": 1.0} if ending == "softmax" else {})
    return writer.finish(first, scores)


def write_layers(model: keras.Model, writer: Writer) -> tuple[int, int, Grid]:
    """Returns the first tensor, the last, and the last one's grid, so that more operators can follow."""
    if not all(np.isfinite(weight).all() for weight in model.get_weights()):
        raise Error("Fine-tuning left weights that are NaN or infinite. Use a lower learning rate.")
    layers = {layer.node: layer for layer in model.layers if isinstance(layer, QuantizedLayer)}
    first, *rest = in_order(model.layers[-1].node)

    grids = {first: PIXELS}
    tensors = {first: writer.activation("image", first.shape, PIXELS)}
    for node in rest:
        layer = layers[node]
        if node.op in KEEP_GRID:
            grids[node] = grids[node.source]
        else:
            scale, zero_point = layer.grid.numpy()
            grids[node] = Grid(float(scale), int(zero_point))
        inputs = [tensors[source] for source in node.inputs]
        if node.op in WEIGHTED:
            inputs += _write_weights(writer, layer, grids[node.source], grids[node])
        elif (argument := _argument(node)) is not None:
            inputs.append(writer.constant(f"{layer.name}/argument", np.array(argument, np.int32)))
        tensors[node] = writer.activation(layer.name, node.shape, grids[node])
        writer.operator(_OPERATORS[node.op], inputs, tensors[node], _options(node))
    return tensors[first], tensors[rest[-1]], grids[rest[-1]]


def _write_weights(writer: Writer, layer: QuantizedLayer, source: Grid, output: Grid) -> list[int]:
    node, levels = layer.node, layer.quantize_config.kernel.levels
    kernel = layer.layer.kernel.numpy() * layer.gain.numpy()
    learned = tf.exp(layer.log_scales).numpy()

    # A near-dead channel's own scale would overflow its int32 bias, or underflow its multiplier.
    # At these floors a weight's rounding error is still far below one output level.
    floors = (
        np.maximum(np.abs(layer.layer.bias_for(kernel)) / 2**30, output.scale / 2**22)
        / source.scale
        * levels.spacing
    )
    steps = np.maximum(learned, floors if len(learned) > 1 else floors.max()).astype(np.float32)
    counts = levels.nearest(kernel.reshape(-1, node.shape[-1]) / steps).numpy().round()
    bias = layer.layer.bias_for((counts * steps).reshape(kernel.shape)).numpy().astype(float)

    integers, scales = (counts * levels.spacing).astype(np.int8), steps / levels.spacing
    bias_scales = scales * np.float32(source.scale)
    if node.op == "depthwise":
        integers, axis = integers.reshape(1, *node.window, -1), 3
    else:
        integers, axis = np.moveaxis(integers.reshape(kernel.shape), -1, 0), 0
    return [
        writer.constant(f"{layer.name}/kernel", integers, scales, axis),
        writer.constant(f"{layer.name}/bias", np.round(bias / bias_scales).astype(np.int32), bias_scales),
    ]


def _argument(node: Node) -> Any:
    """The setting that an operator takes as a second input tensor."""
    return {
        "mean": (1, 2),
        "pad": ((0, 0), *node.margins, (0, 0)),
        "upsample": node.shape[:2],
        "reshape": (1, *node.shape),
    }.get(node.op)


def _options(node: Node) -> dict[str, Any]:
    kinds = schema.ActivationFunctionType
    fused = {"fusedActivationFunction": {None: kinds.NONE, 6.0: kinds.RELU6}.get(node.ceiling, kinds.RELU)}
    sliding = {
        "padding": getattr(schema.Padding, node.padding),
        "strideH": node.strides[0],
        "strideW": node.strides[1],
    }
    conv = fused | sliding | {"dilationHFactor": node.dilation[0], "dilationWFactor": node.dilation[1]}
    match node.op:
        case "conv":
            return conv
        case "depthwise":
            return conv | {"depthMultiplier": node.kernel.shape[-1]}
        case "dense" | "add" | "mul":
            return fused
        case "max_pool" | "average_pool":
            return sliding | {"filterHeight": node.window[0], "filterWidth": node.window[1]}
        case "concat":
            return {"axis": node.axis}
        case "mean":
            return {"keepDims": len(node.shape) == 3}
        case "upsample":  # from a pixel's corner, a float32 ratio such as 1/3 can fall on the pixel before
            return {"halfPixelCenters": True}
        case "leaky_relu":
            return {"alpha": node.slope}
        case "softmax":
            return {"beta": 1.0}
    return {}
