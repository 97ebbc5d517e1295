"""Tell trained weights from fresh ones, by whether their initializers could have made them."""

import math

import numpy as np

from pipeline.backend.frameworks import keras

_CONSTANT = (keras.initializers.Zeros, keras.initializers.Ones, keras.initializers.Constant)
# The largest value that a distribution can give, in standard deviations.
_REACH = {"uniform": math.sqrt(3), "truncated_normal": 2 / 0.8796}


def is_pretrained(model: keras.Model) -> bool:
    """Whether at least half of the layers have been trained."""
    layers = [layer for layer in model.layers if _initialized(layer)]
    # One step of training moves a bias or a BatchNorm's scale for all to see; a kernel may not show it.
    telling = [layer for layer in layers if _starts_constant(layer)]
    if telling:
        return 2 * sum(map(_is_trained, telling)) >= len(telling)
    return any(map(_is_trained, layers))


def untrained_tail(model: keras.Model) -> list[str]:
    """The layers with weights after the last trained one: a head that was added but never trained."""
    layers = [layer for layer in model.layers if _initialized(layer)]
    last = max((i for i, layer in enumerate(layers) if _is_trained(layer)), default=-1)
    tail = layers[last + 1 :]
    return [layer.name for layer in tail] if any(map(_starts_constant, tail)) else []


def _initialized(layer: keras.layers.Layer) -> list[tuple[np.ndarray, keras.initializers.Initializer]]:
    """Each learnt weight with its initializer. BatchNorm statistics move without any learning."""
    parts = {part: part for part in ("kernel", "bias", "gamma", "beta")}
    parts |= {"depthwise_kernel": "depthwise", "pointwise_kernel": "pointwise"}
    return [
        (weight.numpy(), getattr(layer, f"{prefix}_initializer"))
        for part, prefix in parts.items()
        if (weight := getattr(layer, part, None)) is not None
    ]


def _starts_constant(layer: keras.layers.Layer) -> bool:
    return any(isinstance(initializer, _CONSTANT) for _, initializer in _initialized(layer))


def _is_trained(layer: keras.layers.Layer) -> bool:
    return any(_out_of_reach(weight, initializer) for weight, initializer in _initialized(layer))


def _out_of_reach(weight: np.ndarray, initializer: keras.initializers.Initializer) -> bool:
    if isinstance(initializer, _CONSTANT):
        # Loose enough for a constant that was stored in half precision.
        return not np.allclose(weight, initializer(weight.shape), rtol=1e-3, atol=0)
    if not isinstance(initializer, keras.initializers.VarianceScaling) or weight.ndim < 2:
        return False
    fan_in, fan_out = weight.size / weight.shape[-1], weight.size / weight.shape[-2]
    fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[initializer.mode]
    reach = _REACH.get(initializer.distribution, math.inf) * math.sqrt(initializer.scale / fan)
    return bool(np.abs(weight).max() > 1.001 * reach)
