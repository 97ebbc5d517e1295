"""A model file as steps, shown to compute what the Keras that wrote the file computes."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.backend.frameworks import keras, tf
from pipeline.models.importing.flattening import Flattened, flatten
from pipeline.models.importing.model_file import read, to_numpy
from stm32_export.errors import Error

_PROBE_SIDE = 128  # for a model that leaves its size open
_TOLERANCE = 1e-3  # of the largest output; float32 rounding stays below 1e-5


@dataclass
class Conversion:
    flat: Flattened
    model: keras.Model  # the steps as they were checked, at one size
    size: tuple[int, int] | None
    channels: int


def convert(file: Path, input_range: tuple[float, float], series: bool) -> Conversion:
    try:
        # Keras 3 keeps its name counters and its dtype policy by thread: the caller's stay out of this.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as thread:
            flat, size, images, expected = thread.submit(_run_original, file, input_range, series).result()
        model = flat.steps.assemble(images.shape[1:])
        actual = model(images, training=False).numpy()
    except Error:
        raise
    except Exception as error:  # Keras, h5py and zipfile raise every kind at a damaged file
        cause = str(error).strip().rpartition("Exception encountered: ")[2].partition("\n")[0][:300]
        raise Error(
            f"It could not be read ({type(error).__name__}: {cause}). "
            'Check that Keras loads it, and save it again with model.save("model.keras").'
        ) from error
    _check(actual, expected, probabilities=isinstance(model.layers[-1], keras.layers.Softmax))
    return Conversion(flat, model, size, images.shape[-1])


def _run_original(
    file: Path, input_range: tuple[float, float], series: bool
) -> tuple[Flattened, tuple[int, int] | None, np.ndarray, np.ndarray]:
    """The file's steps and image size, some images for those steps, and the outputs to expect."""
    original = read(file)
    own_shape = _input_shape(original)
    height, width, _ = _three_axes(own_shape, series)
    flat = flatten(original, series)
    shape = [length or _PROBE_SIDE for length in own_shape]
    # Noise at four brightnesses, for pooling would make plain noise images all alike.
    rng = np.random.default_rng(0)
    noise = np.stack([rng.uniform(0, brightest, shape) for brightest in (1, 0.75, 0.5, 0.25)])
    images = (input_range[0] + noise * (input_range[1] - input_range[0])).astype(np.float32)
    [expected] = tf.nest.flatten(original(images, training=False))
    for layer in flat.framing:
        images, height, width = to_numpy(layer(images, training=False)), layer.height, layer.width
    size = (height, width) if height and width else None
    images = images.reshape(len(images), *_three_axes(images.shape[1:], series))
    expected = to_numpy(expected)
    return flat, size, images, expected[:, None] if series and expected.ndim == 3 else expected


def _input_shape(model: Any) -> tuple:
    if not model.built or not getattr(model, "inputs", None):
        raise Error("The model has no input shape. Begin it with keras.Input, and save it again.")
    if len(model.inputs) != 1 or len(model.outputs) != 1:
        raise Error(
            f"The model has {len(model.inputs)} inputs and {len(model.outputs)} outputs. "
            "Save one with one input and one output."
        )
    return tuple(model.inputs[0].shape[1:])


def _three_axes(shape: tuple, series: bool) -> tuple:
    """The file's input shape as height, width and channels."""
    if series:
        if not 1 <= len(shape) <= 3 or shape[-1] is None:
            raise Error(f"The model's input is {shape}. It must be (steps, channels), with known channels.")
        return {1: (1, *shape, 1), 2: (1, *shape), 3: shape}[len(shape)]
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
        raise Error(
            f"The model's input is {shape}. It must be (height, width, channels), with 1 or 3 channels."
        )
    return (*shape, 1)[:3]


def _check(actual: np.ndarray, expected: np.ndarray, probabilities: bool) -> None:
    if not np.isfinite(expected).all():
        raise Error("The model's outputs are NaN or infinite. Use a checkpoint from before it diverged.")
    if probabilities:  # a saturated softmax hides differences that its logarithm shows
        actual, expected = (np.log(np.maximum(values, 1e-30)) for values in (actual, expected))
    if actual.shape != expected.shape or not np.allclose(
        actual, expected, rtol=0, atol=_TOLERANCE * np.abs(expected).max()
    ):
        raise Error(
            "After conversion the model's outputs differ from the original's: a layer has a setting "
            "that is not supported. Build it from the layers and settings in docs/quantization.md."
        )
