"""The model's input as a spectrogram, or as traces."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from pipeline.runs.signal_format import SignalFormat

_WIDTH, _HEIGHT = 192, 144
_TRACES = ("#d1495b", "#2a9d8f", "#30638e")  # x, y and z


def draw(sample: np.ndarray, signal: SignalFormat) -> np.ndarray:
    """An RGB picture, with time from left to right."""
    levels = sample[0] if len(sample) == 1 else sample[..., 0]
    return np.asarray(_traces(levels) if signal.features == "samples" else _spectrogram(levels))


def _spectrogram(levels: np.ndarray) -> Image.Image:
    """The lowest band, of the first channel, is at the bottom."""
    gray = Image.fromarray(levels.T[::-1]).resize((_WIDTH, _HEIGHT), Image.Resampling.NEAREST)
    return ImageOps.colorize(gray, "#000004", "#fcfdbf", "#b5367a", whitepoint=230, midpoint=120)


def _traces(levels: np.ndarray) -> Image.Image:
    """Each three channels share a lane."""
    picture = Image.new("RGB", (_WIDTH, _HEIGHT), "#f4f4f4")
    lane = _HEIGHT / -(-levels.shape[1] // 3)
    across = np.linspace(0, _WIDTH - 1, len(levels))
    for channel, trace in enumerate(levels.T):
        down = lane * (channel // 3 + 1 - trace / 256)
        ImageDraw.Draw(picture).line(np.stack([across, down], axis=1).ravel().tolist(), _TRACES[channel % 3])
    return picture
