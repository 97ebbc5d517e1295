"""Scoring a model while it trains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.devices import local, strategy
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from stm32_export.frontends.camera.resizing import Size, resize

_BATCH = 32


@dataclass(frozen=True)
class Validation:
    images: np.ndarray
    labels: np.ndarray
    statistics: np.ndarray  # plain training images at the deployed size, for BatchNorm


def predictor(model: keras.Model) -> Callable[..., np.ndarray]:
    """A function from uint8 images, and perhaps a size to bring them to, to log-probabilities."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def log_probabilities(images: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_softmax(local(strategy().run(lambda: forward(model, images).logits)))

    def predict(images: np.ndarray, size: Size | None = None) -> np.ndarray:
        traced, wanted = log_probabilities.get_concrete_function(), size or images.shape[1:3]
        parts = np.split(images, range(_BATCH, len(images), _BATCH))
        return np.concatenate(on_every_core(lambda part: traced(resize(part, wanted, "stretch")), parts))

    return predict


def scorer(model: keras.Model) -> Callable[..., tuple[float, float]]:
    """A function from images and labels, and perhaps a size, to the model's loss and accuracy."""
    predict = predictor(model)

    def score(images: np.ndarray, labels: np.ndarray, size: Size | None = None) -> tuple[float, float]:
        logs = predict(images, size)
        loss = -logs[np.arange(len(labels)), labels].mean()
        return float(loss), float((logs.argmax(axis=1) == labels).mean())

    return score
