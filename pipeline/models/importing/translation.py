"""One layer or operator of either Keras, as steps that use only stock Keras 2 layers."""

import inspect
from typing import Any

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.models.importing.allow_list import ONE_DIMENSIONAL, OPERATORS, PORTABLE
from pipeline.models.importing.model_file import is_keras2, to_numpy
from pipeline.models.importing.series import as_one_row
from pipeline.models.importing.steps import Steps
from stm32_export.errors import Error


def translate_layer(steps: Steps, layer: Any, inputs: list[str]) -> str:
    """Append what `layer` computes from `inputs`, and return the name of the result."""
    kind = type(layer).__name__
    if kind == "Activation":
        return _activation(steps, layer, layer.name, inputs[0])
    if kind == "Normalization":
        mean, deviation = to_numpy(layer.mean), np.maximum(np.sqrt(to_numpy(layer.variance)), 1e-7)
        if getattr(layer, "invert", False):
            return _rescaling(steps, layer.name, inputs[0], deviation, mean)
        return _rescaling(steps, layer.name, inputs[0], 1 / deviation, -mean / deviation)
    if kind == "Rescaling":
        return _rescaling(steps, layer.name, inputs[0], to_numpy(layer.scale), to_numpy(layer.offset))
    if kind in ONE_DIMENSIONAL and not steps.series:
        raise Error(
            f"Layer '{layer.name}' is a {kind}, which is for sound or motion. Images need 2-D layers."
        )
    if kind not in PORTABLE | ONE_DIMENSIONAL:
        raise Error(f"Layer '{layer.name}' is a {kind}, which cannot be deployed. Save the model without it.")

    options = _options(layer)
    # Any other activation gets a step of its own, so that a final softmax can be taken off.
    apart = options.get("activation", "linear") not in ("linear", "relu")
    if apart:
        options["activation"] = "linear"
    name = steps.add(layer.name, kind, inputs, **options)
    steps.by_name[name].weights = layer.get_weights()
    steps.by_name[name].trainable = layer.trainable
    if steps.series:
        as_one_row(steps, steps.by_name[name], layer)
    return _activation(steps, layer, f"{name}_activation", name) if apart else name


def operator_of(layer: Any) -> str | None:
    """The symbol of an operator that was written straight into a model; None for a real layer."""
    if type(layer).__name__ == "TFOpLambda":
        return OPERATORS[layer.symbol]
    return None if hasattr(layer, "get_weights") else OPERATORS[type(layer).__name__]


def translate_operator(steps: Steps, name: str, operator: str, operands: list[Any]) -> str:
    """As `translate_layer`. An operand is the name of a step, or a constant."""
    if operator in ("relu", "relu6"):
        return steps.add(name, "ReLU", operands, max_value=6.0 if operator == "relu6" else None)
    left, right = operands
    if operator == "/" and isinstance(right, str):
        raise Error(
            f"Layer '{name}' divides by a tensor, which cannot be deployed. Save the model without it."
        )
    if isinstance(left, str) and isinstance(right, str):
        return steps.add(name, {"+": "Add", "-": "Subtract", "*": "Multiply"}[operator], operands)
    x, constant = (left, to_numpy(right)) if isinstance(left, str) else (right, to_numpy(left))
    if operator == "+":
        return _rescaling(steps, name, x, 1, constant)
    if operator == "-":
        sign = 1 if isinstance(left, str) else -1
        return _rescaling(steps, name, x, sign, -sign * constant)
    return _rescaling(steps, name, x, constant if operator == "*" else 1 / constant, 0)


def _options(layer: Any) -> dict[str, Any]:
    """The layer's settings that its Keras 2 class knows. The check of outputs answers for the rest."""
    kind, config = type(layer).__name__, layer.get_config()
    if config.get("data_format") == "channels_first":
        raise Error(f"Layer '{layer.name}' is channels_first. Build the model with channels_last.")
    if kind == "LeakyReLU":
        config.setdefault("alpha", config.get("negative_slope"))
    known = inspect.signature(getattr(keras.layers, kind).__init__).parameters.keys() - {"name", "trainable"}
    options = {key: value for key, value in config.items() if key in known}
    for key, value in options.items():
        if isinstance(value, dict) and key.endswith(("_initializer", "_regularizer", "_constraint")):
            module = getattr(keras, key.rpartition("_")[2] + "s")
            cls = getattr(module, value["class_name"].removesuffix("Initializer"))
            accepted = inspect.signature(cls.__init__).parameters
            arguments = {k: v for k, v in value["config"].items() if k in accepted}
            options[key] = {"class_name": cls.__name__, "config": arguments}
    return options


def _activation(steps: Steps, layer: Any, name: str, x: str) -> str:
    if hasattr(layer.activation, "get_config"):  # as in Dense(activation=LeakyReLU())
        return translate_layer(steps, layer.activation, [x])
    match function := layer.activation.__name__:
        case "linear":
            return x
        case "relu" | "relu6":
            return translate_operator(steps, name, function, [x])
        case "leaky_relu":
            return steps.add(name, "LeakyReLU", [x], alpha=0.2)
        case "softmax":
            return steps.add(name, "Softmax", [x])
        case "hard_sigmoid":  # Keras 2's is steeper: 0.2x + 0.5, where Keras 3 has x/6 + 0.5
            return _hard_sigmoid(steps, name, x, slope=1.2 if is_keras2(layer) else 1.0)
        case "hard_swish" | "hard_silu":
            return steps.add(name, "Multiply", [x, _hard_sigmoid(steps, f"{name}_gate", x, slope=1.0)])
    return steps.add(name, "Activation", [x], activation="swish" if function == "silu" else function)


def _hard_sigmoid(steps: Steps, name: str, x: str, slope: float) -> str:
    x = _rescaling(steps, f"{name}_shift", x, slope, 3)
    return _rescaling(steps, name, steps.add(f"{name}_clip", "ReLU", [x], max_value=6.0), 1 / 6, 0)


def _rescaling(steps: Steps, name: str, x: str, scale: Any, offset: Any) -> str:
    """Plain floats, or lists of one a channel, so that the model's config stays JSON."""
    if any(np.size(value) > np.shape(value)[-1] for value in (scale, offset) if np.ndim(value)):
        raise Error(f"Layer '{name}' scales each position differently. Scale by channel, or not at all.")
    scale, offset = (np.squeeze(value).astype(float).tolist() for value in (scale, offset))
    return steps.add(name, "Rescaling", [x], scale=scale, offset=offset)
