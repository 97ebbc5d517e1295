"""TensorFlow, Keras 2 and the quantization toolkit, imported without changing the caller's environment.

Take all three from here: what is set below counts only while they load.
"""

import os
import sys

from pipeline.backend.allocator import reuse_freed_memory
from pipeline.backend.cores import one_thread_suits
from stm32_export.environment import environment_restored

_first_to_import = "tensorflow" not in sys.modules
with environment_restored():
    # oneDNN is faster on every x86 CPU that we measured, but TensorFlow's default depends on the CPU.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import tensorflow as tf

    # The toolkit sets TF_USE_LEGACY_KERAS, and `tf.keras` reads it on first use: use it first.
    tf.keras.Model  # noqa: B018

    import tensorflow_model_optimization as tfmot
    import tf_keras as keras

# These cannot be undone, so a caller who already uses TensorFlow keeps its own.
if _first_to_import:
    reuse_freed_memory()
    if one_thread_suits():
        tf.config.threading.set_intra_op_parallelism_threads(1)

__all__ = ["keras", "tf", "tfmot"]
