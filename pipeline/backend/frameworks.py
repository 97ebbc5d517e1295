"""TensorFlow, Keras 2 and the quantization toolkit, imported without changing the caller's process.

Take all three from here: what is set below counts only while they load.
"""

import os
from unittest.mock import patch

# oneDNN is faster on every x86 CPU that we measured, but TensorFlow's default depends on the CPU.
_DEFAULTS = {"TF_ENABLE_ONEDNN_OPTS": "1"}

with patch.dict(os.environ, _DEFAULTS | dict(os.environ)):
    import tensorflow as tf

    # The toolkit sets TF_USE_LEGACY_KERAS, and `tf.keras` reads it on first use: use it first.
    tf.keras.Model  # noqa: B018

    import tensorflow_model_optimization as tfmot
    import tf_keras as keras

__all__ = ["keras", "tf", "tfmot"]
