"""Frames with nothing to see, to try a model on."""

import numpy as np


def blank_frames(shape: tuple[int, int, int]) -> np.ndarray:
    """Grays and colours: each flat, with a sensor's noise, and fading to one side."""
    rng = np.random.default_rng(0)
    grays = np.repeat([0, 8, 32, 128, 224, 255], shape[2]).reshape(-1, shape[2])
    flat = np.concatenate([grays, rng.integers(0, 256, (4, shape[2]))])[:, None, None] * np.ones(shape)
    fading = flat * np.linspace(1, 0.6, shape[1])[:, None]
    frames = np.concatenate([flat, flat + rng.normal(0, 3, flat.shape), fading])
    return frames.round().clip(0, 255).astype(np.uint8)
