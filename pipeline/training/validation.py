"""Scoring a model while it trains."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.backend.devices import local, strategy
from pipeline.backend.forward import forward
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.tracing import graphs_for
from pipeline.training.objective import Objective
from stm32_export.frontends.camera.resizing import Size, resize

_BATCH, _USUAL_EPOCHS = 32, 10
_traces: WeakKeyDictionary[keras.Model, Callable[[np.ndarray], tf.Tensor]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Validation:
    images: np.ndarray
    truth: np.ndarray  # a row for each, as the objective takes it
    statistics: np.ndarray  # plain training images at the deployed size, for BatchNorm


def predictor(model: keras.Model, objective: Objective) -> Callable[..., np.ndarray]:
    """A function from uint8 images, and perhaps a size to bring them to, to the objective's answers."""

    def predict(images: np.ndarray, size: Size | None = None) -> np.ndarray:
        logits, wanted = _traced_logits(model), size or images.shape[1:3]
        parts = np.split(images, range(_BATCH, len(images), _BATCH))
        with graphs_for(_USUAL_EPOCHS * len(parts)):
            rows = on_every_core(lambda part: logits(resize(part, wanted, "stretch")), parts)
        return np.asarray(objective.answers(tf.concat(rows, axis=0)))

    return predict


def scorer(model: keras.Model, objective: Objective) -> Callable[..., tuple[float, float]]:
    """A function from images and their truth, and perhaps a size, to the model's loss and accuracy."""
    predict = predictor(model, objective)
    return lambda images, truth, size=None: objective.score(predict(images, size), truth)


def _traced_logits(model: keras.Model) -> Callable[[np.ndarray], tf.Tensor]:
    """A trace takes seconds, so it is kept for whoever scores that model next."""

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def logits(images: tf.Tensor) -> tf.Tensor:
        return local(strategy().run(lambda: forward(model, images).logits))

    if model not in _traces:
        _traces[model] = logits.get_concrete_function()
    return _traces[model]
