"""Where a training step runs, and in what precision."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.backend.cluster import worker_count
from pipeline.backend.cores import core_count
from pipeline.backend.frameworks import keras, tf
from stm32_export.errors import Error

_CPU_INFO = Path("/proc/cpuinfo")  # Linux alone; elsewhere bfloat16 is the user's choice
_TOWER_ROWS = 16  # a tower's BatchNorm sees only its own rows


@cache
def strategy() -> tf.distribute.Strategy:
    """The machines of `TF_CONFIG`, or else this machine's devices. Call it before any other op."""
    if worker_count() > 1:
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except RuntimeError as error:
            raise Error(f"Could not join the TF_CONFIG job ({error}). Run it in a fresh process.") from error
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy([device.name for device in devices])
    return tf.distribute.get_strategy()


def tower_count(batch_size: int) -> int:
    """How many parts of a device's rows are computed at once, where an operation has one thread."""
    if tf.config.list_logical_devices("GPU") or tf.config.threading.get_intra_op_parallelism_threads() != 1:
        return 1
    rows = batch_size // strategy().num_replicas_in_sync
    # An idle second core costs more than halving a small batch does.
    return min(core_count(), max(2, rows // _TOWER_ROWS)) if rows >= _TOWER_ROWS else 1


def device_description() -> str:
    """Where training runs, for the user."""
    if gpus := tf.config.get_visible_devices("GPU"):
        names = [tf.config.experimental.get_device_details(gpu).get("device_name", "GPU") for gpu in gpus]
        here = ", ".join(names)
    else:
        here = f"the CPU ({core_count()} {'cores' if core_count() > 1 else 'core'})"
        if sys.platform == "linux" and shutil.which("nvidia-smi"):
            here += "; to use the NVIDIA GPU, install the `cuda` extra as docs/training.md says"
    return here if worker_count() == 1 else f"{worker_count()} machines, here {here}"


def distributed_copy(model: keras.Model, build: Callable[[], keras.Model] | None = None) -> keras.Model:
    """A copy of `model` on every device. `build` makes its layers, for a model that Keras cannot clone."""
    with strategy().scope():
        copy = build() if build else keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    return copy


def from_chief(values: list[float]) -> list[float]:
    """The chief's `values`, on every worker. All must call it at the same point."""
    if worker_count() == 1:
        return values
    parts = strategy().experimental_distribute_values_from_function(
        lambda replica: tf.constant(np.array(values, np.float64) * (replica.replica_id_in_sync_group == 0))
    )
    return strategy().reduce("SUM", parts, axis=None).numpy().tolist()


def local(value: Any) -> Any:
    """This process's first copy. Reading a distributed BatchNorm statistic would wait for every worker."""
    return strategy().experimental_local_results(value)[0]


def bfloat16_helps(model: keras.Model) -> bool:
    """It speeds up plain convolutions on a CPU with the instructions. Elsewhere it is much slower."""
    has_it = _CPU_INFO.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(_CPU_INFO.read_text().split())
    depthwise = (keras.layers.DepthwiseConv2D, keras.layers.SeparableConv2D)
    return (
        has_it
        and not any(isinstance(layer, depthwise) for layer in model.layers)
        and not tf.config.list_logical_devices("GPU")
    )


@contextmanager
def losing_a_worker_explained() -> Iterator[None]:
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
        raise ConnectionError("A worker has gone. Run the same command on every worker to go on.") from error
