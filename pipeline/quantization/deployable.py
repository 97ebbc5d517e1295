"""Which models can become int8 operators, decided before any training."""

from pipeline.backend.frameworks import keras
from pipeline.quantization.lowering import ACTIVATIONS, LAYERS, activation_name
from stm32_export.errors import Error


def check_deployable(model: keras.Model) -> None:
    """Refuse, by name, every layer that cannot run on the chip. The input size may still be open."""
    refused = [
        f"  '{layer.name}' ({type(layer).__name__}): {reason}"
        for layer in model.layers
        if not isinstance(layer, keras.layers.InputLayer) and (reason := _obstacle(layer))
    ]
    if refused:
        lines = "\n".join(refused)
        raise Error(
            f"These layers cannot be deployed in int8:\n{lines}\n"
            "Replace or remove them; docs/quantization.md lists the layers that can."
        )


def _obstacle(layer: keras.layers.Layer) -> str | None:
    kind = type(layer).__name__
    if kind not in LAYERS:
        return "there is no int8 operator for this kind of layer"
    rank = len(layer.get_output_at(0).shape)
    if rank > 4:
        return "its output has more than four dimensions"
    if activation_name(layer) not in ACTIVATIONS:
        return f"its activation is '{activation_name(layer)}'; use one of {', '.join(ACTIVATIONS)}"
    if getattr(layer, "groups", 1) != 1:
        return "it is grouped; use groups=1, or DepthwiseConv2D"
    if kind == "ReLU" and layer.threshold:
        return "it needs threshold=0"
    if kind == "ReLU" and layer.negative_slope and layer.max_value is not None:
        return "it has both a negative_slope and a max_value; keep one"
    if kind == "UpSampling2D" and layer.interpolation != "nearest":
        return "it needs interpolation='nearest'"
    if kind == "Dense" and rank == 3:
        return "its input has three dimensions; flatten it first"
    if kind in ("BatchNormalization", "Softmax"):
        axes = layer.axis if isinstance(layer.axis, list | tuple) else [layer.axis]
        if any(axis not in (-1, rank - 1) for axis in axes):
            return "it must work on the last axis"
    return None
