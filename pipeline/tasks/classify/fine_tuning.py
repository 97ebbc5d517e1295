"""Reading a model's features, setting its head, and freezing its first layers."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.tracing import graphs_for
from pipeline.training.batches import Batches
from pipeline.training.ridge import Linear

_ROWS_A_CLASS = 20


@dataclass(frozen=True)
class HeadInputs:
    """What a model's last layer is given, for some of the samples of one epoch."""

    layer: str  # whose output they are
    values: np.ndarray
    targets: np.ndarray


def ends_in_dense(model: keras.Model) -> bool:
    return isinstance(model.layers[-1], keras.layers.Dense) and model.layers[-1].input.shape.rank == 2


def features_of(model: keras.Model, batches: Batches, learning: bool, least_rows: int) -> HeadInputs:
    """With `learning`, as the next steps of training will see them; without, as the deployed model does."""
    layer = model.layers[-1].input.node.layer
    while isinstance(layer, keras.layers.Dropout):
        layer = layer.input.node.layer

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def compute(images: tf.Tensor) -> tf.Tensor:
        return forward(model, images, learning).outputs[layer.name]

    def of_step(step: int) -> tuple[np.ndarray, np.ndarray]:
        images, targets = batches.batch(step)
        return traced(images).numpy(), targets

    traced, rows = compute.get_concrete_function(), max(least_rows, _ROWS_A_CLASS * model.output_shape[-1])
    steps = range(min(batches.steps_per_epoch, math.ceil(rows / batches.batch_size)))
    with graphs_for(len(steps)):
        values, targets = map(np.concatenate, zip(*on_every_core(of_step, steps), strict=True))
    return HeadInputs(layer.name, values, targets)


def move_head(head: keras.layers.Dense, fit: Linear, share: float) -> None:
    """Takes the layer's weights `share` of the way to those of `fit`."""
    for weight, wanted in zip(head.weights, (fit.kernel, fit.bias), strict=False):
        moved = (1 - share) * weight + share * np.float32(wanted)
        weight.assign(weight.constraint(moved) if weight.constraint else moved)


@contextmanager
def early_layers_frozen(model: keras.Model, head: Sequence[str], share: float) -> Iterator[None]:
    """Freezes the first layers, up to `share` of the backbone's weights, and only for a while.

    They hold few weights, which suit any photo, and take most of the time. Quantization must train them all.
    """
    backbone = [layer for layer in model.layers if layer.name not in head]
    sizes = [sum(math.prod(w.shape) for w in layer.weights if w.shape.rank > 1) for layer in backbone]
    count = np.searchsorted(np.cumsum(sizes), share * sum(sizes), side="right") if share else 0
    frozen = [layer for layer in backbone[:count] if layer.trainable]
    for layer in frozen:
        layer.trainable = False
    try:
        yield
    finally:
        for layer in frozen:
            layer.trainable = True
