"""Frames with nothing to see: whether a model may be sure of them, and some to try it on."""

import numpy as np

from pipeline.data.store import Split
from stm32_export.frontends.camera.resizing import Size, resize
from stm32_export.frontends.camera.structure import structure
from stm32_export.tflite import as_input

_LIMIT = 12  # levels. Simulated covered lenses measure 9 or less, and most photos of waste over 80
_LOOKED_AT = 40  # of each class


def blank_limit(train: Split, size: Size, classes: int) -> int:
    """0, which is off, if such frames are one of the classes."""
    for label in range(classes):
        rows = np.flatnonzero(train.labels == label)
        images = [resize(train.images[row], size, "stretch") for row in rows[:: len(rows) // _LOOKED_AT + 1]]
        if np.median(structure(as_input(np.stack(images)))) < _LIMIT:
            return 0
    return _LIMIT


def blank_frames(shape: tuple[int, int, int]) -> np.ndarray:
    """Grays and colours: each flat, with a sensor's noise, and fading to one side."""
    rng = np.random.default_rng(0)
    grays = np.repeat([0, 8, 32, 128, 224, 255], shape[2]).reshape(-1, shape[2])
    flat = np.concatenate([grays, rng.integers(0, 256, (4, shape[2]))])[:, None, None] * np.ones(shape)
    fading = flat * np.linspace(1, 0.6, shape[1])[:, None]
    frames = np.concatenate([flat, flat + rng.normal(0, 3, flat.shape), fading])
    return frames.round().clip(0, 255).astype(np.uint8)
