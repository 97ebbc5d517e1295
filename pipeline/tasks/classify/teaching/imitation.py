"""How a model takes over the teacher's embedding, and so keeps features beyond its few photos."""

import numpy as np

from pipeline.backend.devices import strategy
from pipeline.backend.frameworks import tf
from pipeline.training.ridge import regress

_WEIGHT = 10  # beside the classes' loss, which a few photos soon satisfy
_LENGTH = 20  # of the map's outputs. The cosine ignores it, but the optimizer's steps have a size


class Imitation:
    """A loss by the cosine between the embedding and a linear map of `layer`'s output."""

    def __init__(self, layer: str, features: np.ndarray, embeddings: np.ndarray) -> None:
        self.layer, start = layer, regress(features, _LENGTH * embeddings)
        with strategy().scope():
            self.variables = [
                tf.Variable(np.float32(start.kernel), name="imitation/kernel"),
                tf.Variable(np.float32(start.bias), name="imitation/bias"),
            ]

    def __call__(self, features: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
        kernel, bias = self.variables
        return _WEIGHT * (1 - tf.reduce_sum(tf.nn.l2_normalize(features @ kernel + bias, 1) * wanted, 1))
