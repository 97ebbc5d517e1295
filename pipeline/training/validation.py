"""Scoring a model while it trains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.devices import local, strategy
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from pipeline.training.objective import Objective
from stm32_export.frontends.camera.resizing import Size, resize

_BATCH = 32


@dataclass(frozen=True)
class Validation:
    images: np.ndarray
    truth: np.ndarray  # a row for each, as the objective takes it
    statistics: np.ndarray  # plain training images at the deployed size, for BatchNorm


def predictor(model: keras.Model, objective: Objective) -> Callable[..., np.ndarray]:
    """A function from uint8 images, and perhaps a size to bring them to, to the objective's answers."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def answers(images: tf.Tensor) -> tf.Tensor:
        return objective.answers(local(strategy().run(lambda: forward(model, images).logits)))

    def predict(images: np.ndarray, size: Size | None = None) -> np.ndarray:
        traced, wanted = answers.get_concrete_function(), size or images.shape[1:3]
        parts = np.split(images, range(_BATCH, len(images), _BATCH))
        return np.concatenate(on_every_core(lambda part: traced(resize(part, wanted, "stretch")), parts))

    return predict


def scorer(model: keras.Model, objective: Objective) -> Callable[..., tuple[float, float]]:
    """A function from images and their truth, and perhaps a size, to the model's loss and accuracy."""
    predict = predictor(model, objective)
    return lambda images, truth, size=None: objective.score(predict(images, size), truth)
