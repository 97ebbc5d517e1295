"""Puts Keras' ImageNet weights into our MobileNets, which have the same layers in the same order."""

from pathlib import Path

from pipeline.backend.frameworks import keras
from pipeline.models.weights.reading import keras_layers


def load_imagenet(model: keras.Model, file: Path) -> None:
    """Sets every layer of a built-in `model` but its head. The model may be cut short, or gray."""
    (kernel,), (gamma, beta, mean, variance), *rest = keras_layers(file)
    # The file is for pixels in -1..1 and our models take 0..1. The first BatchNorm takes up the offset.
    mean = mean + kernel.sum(axis=(0, 1, 2))
    if model.input_shape[-1] == 1:
        kernel = kernel.sum(axis=2, keepdims=True)
    backbone = [layer for layer in model.layers if layer.weights][:-1]
    for layer, weights in zip(backbone, [[2 * kernel], [gamma, beta, mean, variance], *rest], strict=False):
        layer.set_weights(weights)
