"""The arrays in a weights file. Neither format can hold code."""

from hashlib import sha256
from pathlib import Path

import h5py
import numpy as np
from safetensors import SafetensorError, safe_open


def keras_layers(file: Path) -> list[list[np.ndarray]]:
    """The arrays of each layer that has any, in the model's order."""
    with h5py.File(file) as h5:
        groups = [h5[name] for name in h5.attrs["layer_names"]]
        layers = [[group[name][()] for name in group.attrs["weight_names"]] for group in groups]
    return [arrays for arrays in layers if arrays]


def shapes_digest(file: Path) -> str | None:
    """Equal for files that hold the same model, whatever its values. None for one that cannot be read."""
    shapes: list[object]
    try:
        if file.suffix == ".h5":
            shapes = [[array.shape for array in arrays] for arrays in keras_layers(file)]
        else:
            with safe_open(file, "numpy") as opened:
                parts = {name: opened.get_slice(name) for name in sorted(opened.keys())}
                shapes = [(name, part.get_shape(), part.get_dtype()) for name, part in parts.items()]
    except (OSError, KeyError, SafetensorError):
        return None
    return sha256(str(shapes).encode()).hexdigest()[:16]
