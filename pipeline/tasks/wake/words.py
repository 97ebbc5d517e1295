"""Where the words lie in a recording, and which frames of their takes are the same sound."""

from typing import NamedTuple

import numpy as np

from pipeline.inputs.signal.front_end import frames_of
from pipeline.runs.signal_format import SignalFormat
from stm32_export.frontends.log_mel.bands import LEVEL_DB

CLIP_FRAMES = 150  # a recording of up to three seconds is one take
KNOTS = 32  # places in a word, from its start to its end

_RANGE_DB = 50  # under a recording's peak, below which nothing counts
_STANDS_OUT_DB = 5
_SYLLABLE, _PAUSE = 5, 14  # frames: a shorter sound is a click, and a shorter gap lies within a word
_FRAMES_AT_ONCE = 3000


class Extent(NamedTuple):
    """In frames."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def levels_of(samples: np.ndarray, signal: SignalFormat) -> np.ndarray:
    """uint8 (frames, bands), within a level of the C's, in little memory however long the recording."""
    frames = frames_of(signal)
    step = _FRAMES_AT_ONCE * frames.step
    starts = range(0, len(samples) - frames.size + 1, step)
    parts = [samples[start : start + step + frames.size - frames.step] for start in starts]
    levels = [frames.compute(part.astype(np.float32), exact=False) for part in parts]
    return np.concatenate([np.zeros((0, frames.levels), np.uint8), *levels])


def find_words(levels: np.ndarray) -> list[Extent]:
    """The sounds that stand out from the recording's floor, but for clicks and breaths."""
    if len(levels) <= _SYLLABLE:
        return []
    # Two broad bands of five are enough: a vowel fills the low ones, and an "s" the high ones.
    broad = levels.reshape(len(levels), 5, -1).mean(axis=2)
    floor = np.maximum(np.percentile(broad, 25, axis=0), broad.max() - _RANGE_DB / LEVEL_DB)
    loudness = np.sort(broad - floor, axis=1)[:, -2:].mean(axis=1)
    peak = np.sort(loudness)[-max(_SYLLABLE + 1, len(levels) // 50)]
    if peak * LEVEL_DB < _STANDS_OUT_DB:
        return []

    def joined(frames: np.ndarray, gap: int) -> tuple[list[np.ndarray], np.ndarray]:
        runs = np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1)
        return runs, np.array([loudness[run].sum() for run in runs])

    runs, weights = joined(np.flatnonzero(loudness > 0.3 * peak), 3)
    spoken = (weights == weights.max()) | (
        (weights > 0.1 * weights.max()) & [len(run) >= _SYLLABLE for run in runs]
    )
    runs, weights = joined(np.concatenate([runs[index] for index in np.flatnonzero(spoken)]), _PAUSE)
    words = [Extent(int(run[0]), int(run[-1]) + 1) for run in runs]
    if len(levels) > CLIP_FRAMES:
        return [words[index] for index in np.flatnonzero(weights > 0.2 * np.percentile(weights, 90))]
    first, *_, last = np.flatnonzero(weights > 0.4 * weights.max()).repeat(2)
    return [Extent(words[first].start, words[last].end)]


def aligned(takes: list[np.ndarray]) -> np.ndarray:
    """For the levels of each take of one word, its frame at each of the KNOTS, by dynamic time warping."""
    shapes = [_shape(take) for take in takes]
    paths = [np.linspace(0, len(shape) - 1, KNOTS).round().astype(int) for shape in shapes]
    for _ in range(3):
        typical = np.mean([shape[path] for shape, path in zip(shapes, paths, strict=True)], axis=0)
        paths = [_path(typical, shape) for shape in shapes]
    held = np.pad(paths, ((0, 0), (1, 1)), "edge")
    return (held[:, :-2] + 2 * held[:, 1:-1] + held[:, 2:]) / 4


def _shape(take: np.ndarray) -> np.ndarray:
    """The spectrum's coarse shape, less the microphone's and the voice's constant part."""
    bands = take.shape[1]
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(8)))
    cosines[:, 0] /= np.sqrt(2)
    shape = np.maximum(take, float(take.max()) - _RANGE_DB / LEVEL_DB) @ cosines
    shape -= shape.mean(axis=0)
    return shape / (shape.std() + 1e-6)


def _path(typical: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """It pays for an uneven pace, and for each frame that it leaves out at either end."""
    frames = np.arange(len(shape))
    unlike, steps = np.square(typical[:, None] - shape).sum(axis=2), frames[:, None] - frames
    pace = np.where(steps < 0, np.inf, 2 * (steps * KNOTS / len(shape) - 1) ** 2)
    costs, sources = unlike[0] + 2 * frames, []
    for row in unlike[1:]:
        sources.append((costs + pace).argmin(axis=1))
        costs = (costs + pace).min(axis=1) + row
    path = [(costs + 2 * frames[::-1]).argmin()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return np.array(path[::-1])
