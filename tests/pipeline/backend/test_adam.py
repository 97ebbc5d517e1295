import numpy as np
import pytest

from pipeline.backend import optimizers
from pipeline.backend.frameworks import keras, tf


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
def test_our_adam_takes_the_steps_of_keras_own(name):
    def trained(module):
        variable, optimizer = tf.Variable([1.0, -2.0, 3.0]), getattr(module, name)(0.1, weight_decay=0.2)
        for gradient in np.random.default_rng(0).normal(size=(5, 3)).astype("f"):
            optimizer.apply_gradients([(tf.constant(gradient), variable)])
        return variable.numpy()

    assert trained(optimizers) == pytest.approx(trained(keras.optimizers), abs=1e-5)
