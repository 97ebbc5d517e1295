"""Read a .keras or .h5 file with the Keras that wrote it, once its config has been vetted."""

import json
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import keras as keras3
import numpy as np

from pipeline.backend.frameworks import keras, tf, tfmot
from pipeline.data.placeholders import HEAD_BYTES, placeholder
from pipeline.models.importing.allow_list import OPERATORS, vetted
from stm32_export.errors import Error

_FIX = 'Save the whole model with model.save("model.keras").'


def hard_swish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.nn.relu6(x + 3) / 6


# Keras 2 writes these activations by name, but cannot read them back.
_KERAS2_ACTIVATIONS = {
    "relu6": tf.nn.relu6,
    "leaky_relu": tf.nn.leaky_relu,
    "silu": keras.activations.swish,
    "hard_swish": hard_swish,
}


def read(file: Path) -> Any:
    """The file's model, as a Keras 2 or a Keras 3 object. The content counts, not the suffix."""
    with TemporaryDirectory() as folder:
        # Keras is given a copy that holds the vetted config, never the user's file.
        if h5py.is_hdf5(file):
            copy = Path(folder, "model.h5")
            version = _copy_h5(file, copy)
        elif zipfile.is_zipfile(file):
            copy = Path(folder, "model.keras")
            version = _copy_zip(file, copy)
        else:
            with file.open("rb") as stream:
                if found := placeholder(stream.read(HEAD_BYTES)):
                    raise Error(f"It is {found}.")
            raise Error(f"It is not a .keras or .h5 file, or it is cut short. {_FIX}")
        if version.startswith("2."):
            with tfmot.sparsity.keras.prune_scope():
                return keras.models.load_model(copy, _KERAS2_ACTIVATIONS, compile=False)
        return keras3.models.load_model(copy, compile=False)


def is_keras2(layer: Any) -> bool:
    return isinstance(layer, keras.layers.Layer)


def to_numpy(value: Any) -> np.ndarray:
    """A number, a list, or a tensor of either Keras, whichever backend Keras 3 is on."""
    return np.asarray(keras3.ops.convert_to_numpy(value) if keras3.ops.is_tensor(value) else value)


def _copy_h5(file: Path, copy: Path) -> str:
    shutil.copyfile(file, copy)
    with h5py.File(copy, "r+") as h5:
        if "model_config" not in h5.attrs:
            raise Error(f"It holds weights but no model. {_FIX}")
        config = json.loads(h5.attrs["model_config"], object_hook=_with_module)
        h5.attrs["model_config"] = json.dumps(vetted(config))
        version = h5.attrs["keras_version"]
    return version.decode() if isinstance(version, bytes) else version


def _with_module(entry: dict) -> dict:
    """Keras 3 writes an operator to .h5 without its module, and reads it back as a layer or not at all."""
    if entry.get("class_name") in OPERATORS and "trainable" not in entry["config"]:
        return {"module": f"keras.src.ops.{'nn' if 'Relu' in entry['class_name'] else 'numpy'}"} | entry
    return entry


def _copy_zip(file: Path, copy: Path) -> str:
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w") as target:
        if not {"config.json", "metadata.json", "model.weights.h5"} <= set(source.namelist()):
            raise Error(f"It is a zip archive, but not a Keras model. {_FIX}")
        target.writestr("config.json", json.dumps(vetted(json.loads(source.read("config.json")))))
        for member in ("metadata.json", "model.weights.h5"):
            target.writestr(member, source.read(member))
        return json.loads(source.read("metadata.json"))["keras_version"]
