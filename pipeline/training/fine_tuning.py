"""Readies a trained backbone for new classes."""

from dataclasses import dataclass

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from pipeline.training.batches import Batches
from pipeline.training.regression import classifier

_LEAST_ROWS, _ROWS_A_CLASS = 512, 20


@dataclass(frozen=True)
class Features:
    """What a model's last layer is given before training, for some of the first epoch's samples."""

    layer: str  # whose output they are
    values: np.ndarray
    targets: np.ndarray


def features_of(model: keras.Model, batches: Batches, size: tuple[int, int]) -> Features | None:
    """None for a model that does not end in a dense layer on a vector."""
    last = model.layers[-1]
    if not isinstance(last, keras.layers.Dense) or last.input.shape.rank != 2:
        return None
    layer = last.input.node.layer
    while isinstance(layer, keras.layers.Dropout):
        layer = layer.input.node.layer

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def compute(images: tf.Tensor) -> tf.Tensor:
        return forward(model, images, learning=True).outputs[layer.name]  # as the first steps will see them

    def of_step(step: int) -> tuple[np.ndarray, np.ndarray]:
        images, targets = batches.batch(step, size)
        return traced(images).numpy(), targets

    traced, rows = compute.get_concrete_function(), max(_LEAST_ROWS, _ROWS_A_CLASS * batches.classes)
    steps = range(min(batches.steps_per_epoch, -(-rows // batches.batch_size)))
    values, targets = map(np.concatenate, zip(*on_every_core(of_step, steps), strict=True))
    return Features(layer.name, values, targets)


def start_head(head: keras.layers.Dense, features: Features) -> None:
    """From a regression. A random head's first gradients would undo what the backbone knows."""
    fit = classifier(features.values, features.targets[:, : head.units])
    head.set_weights([fit.kernel, fit.bias][: len(head.weights)])
