"""The loss by which a model learns the teacher's embedding, and so keeps features beyond its few classes."""

import numpy as np

from pipeline.backend.devices import strategy
from pipeline.backend.frameworks import tf
from pipeline.training.regression import regress

_WEIGHT = 1.0  # beside the classes' loss
_LENGTH = 20  # of the map's outputs. The cosine ignores it, but the optimizer's steps have a size


class Imitation:
    """The cosine between the embedding and a linear map of `layer`'s output. The map is never exported."""

    def __init__(self, layer: str, features: np.ndarray, embeddings: np.ndarray) -> None:
        self.layer, start = layer, regress(features, _LENGTH * embeddings)
        with strategy().scope():
            self.variables = [
                tf.Variable(np.float32(start.kernel), name="imitation/kernel"),
                tf.Variable(np.float32(start.bias), name="imitation/bias"),
            ]

    def __call__(self, features: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        kernel, bias = self.variables
        mapped = tf.reshape(features, (-1, kernel.shape[0])) @ kernel + bias
        return _WEIGHT * (1 - tf.reduce_sum(tf.nn.l2_normalize(mapped, axis=1) * wanted, axis=1))
