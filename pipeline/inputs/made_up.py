"""Samples that hold nothing of the user's, as unlike each other as can be, for the firmware's self-test."""

import numpy as np
from PIL import Image

from pipeline.runs.signal_format import SignalFormat


def made_up_pictures(shape: tuple[int, int, int], count: int) -> np.ndarray:
    """Clouds of every colour, contrast and grain, in uint8."""
    rng, (height, width, channels) = np.random.default_rng(0), shape
    pictures = []
    for _ in range(count):
        cells = np.geomspace(2, [height, width], 8).round().astype(int)[rng.integers(8, size=2), [0, 1]]
        coarse = rng.normal(rng.uniform(0, 255, 3), rng.uniform(10, 100), (*cells, 3)).clip(0, 255)
        picture = Image.fromarray(coarse.astype(np.uint8)).resize((width, height), Image.Resampling.BICUBIC)
        pictures.append(np.asarray(picture)[..., :channels])
    return np.stack(pictures)


def made_up_windows(signal: SignalFormat, count: int) -> np.ndarray:
    """Gliding tones that swell and fade in noise, as windows x samples x channels of what the store holds."""
    rng, each = np.random.default_rng(0), (count, 1, len(signal.channels) or 1)
    time = np.linspace(0, 1, signal.window)[:, None]
    first, last = np.exp(rng.uniform(0, np.log(signal.window / 2), (2, *each)))  # in cycles a window
    last = np.where(rng.random(each) < 0.5, first, last)
    tone = np.sin(2 * np.pi * (first + (last - first) * time / 2) * time)
    swell = np.exp(-(((time - rng.random(each)) / 10 ** rng.uniform(-1, 1, each)) ** 2))
    noise = rng.normal(size=tone.shape) * 10 ** rng.uniform(-3, 0, (count, 1, 1))
    values = (tone * swell + noise) * 10 ** rng.uniform(-2, 0, (count, 1, 1))
    if not signal.channels:
        return (values.clip(-1, 1) * 32767).astype(np.int16)
    centres, spans = np.array([(one.centre, one.span) for one in signal.channels]).T
    return (centres + spans * (values + rng.normal(0, 0.3, each)).clip(-1, 1)).astype(np.float32)
