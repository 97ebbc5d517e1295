"""Where the words lie in a recording, and which frames of their takes are the same sound."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.inputs.signal.front_end import frames_of
from pipeline.runs.signal_format import SignalFormat
from stm32_export.frontends.log_mel.bands import LEVEL_DB

CLIP_FRAMES = 150  # a recording of up to three seconds is one take
KNOTS = 32  # places in a word, from its start to its end

_RANGE_DB = 50  # under a recording's peak, below which nothing counts
_STANDS_OUT_DB = 5
_SYLLABLE, _PAUSE = 5, 14  # frames: a shorter sound is a click, and a shorter gap lies within a word
_PHRASE_PAUSE = 35  # frames, at most
_WORD = 25  # frames: a longer sound weighs no more, or one long noise would outweigh every word
_AROUND = 110  # frames on either side of a peak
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
    """The sounds that stand out from their surroundings, but for clicks and breaths."""
    if len(levels) <= _SYLLABLE:
        return []
    broad = levels.reshape(len(levels), 5, -1).mean(axis=2, dtype=np.float32)
    if len(levels) <= CLIP_FRAMES:
        sounds = _sounds(broad, slice(None))
        parts = [sound for sound, weight in sounds.items() if weight > 0.4 * max(sounds.values())]
        return [Extent(parts[0].start, parts[-1].end)] if parts else []

    # Voices and rooms change within a long recording, so each peak is judged by what lies around it.
    swell = np.convolve(broad.mean(axis=1), np.ones(_SYLLABLE), "same")
    peaks = np.flatnonzero(swell == sliding_window_view(np.pad(swell, _PAUSE), 2 * _PAUSE + 1).max(axis=1))
    taken, found = np.zeros(len(levels), bool), {}
    for peak in sorted(peaks[swell[peaks] > 0].tolist(), key=lambda peak: -swell[peak]):
        first = max(0, peak - _AROUND)
        near = slice(max(0, peak - first - _WORD), peak - first + _WORD)
        for (start, end), weight in _sounds(broad[first : peak + _AROUND], near).items():
            word = Extent(first + start, first + end)
            if word.start <= peak < word.end and not taken[word.start : word.end].any():
                taken[word.start : word.end], found[word] = True, weight
    usual = np.percentile(list(found.values()), 85) if found else 0
    least = 0.7 if len(levels) <= 2 * CLIP_FRAMES else 0.25  # a few seconds have one voice, at one loudness
    return _phrases(sorted(word for word, weight in found.items() if weight > least * usual))


def _phrases(words: list[Extent]) -> list[Extent]:
    """The pause in “Hey, Jarvis” is short, and much shorter than that between two takes."""
    gaps = [after.start - before.end for before, after in pairwise(words)]
    within = min(_PHRASE_PAUSE, np.percentile(gaps, 75) / 2) if len(gaps) > 1 else _PHRASE_PAUSE
    phrases = words[:1]
    for word, gap in zip(words[1:], gaps, strict=True):
        phrases.append(Extent(phrases.pop().start, word.end) if gap < within else word)
    return phrases


def _sounds(broad: np.ndarray, judged_by: slice) -> dict[Extent, float]:
    """In order, with their weights, from five broad bands. The loudest of `judged_by` sets the scale."""
    floor = np.maximum(np.percentile(broad, 25, axis=0), broad[judged_by].max() - _RANGE_DB / LEVEL_DB)
    # Two bands are enough: a vowel fills the low ones, and an "s" the high ones.
    loudness = np.sort(broad - floor, axis=1)[:, -2:].mean(axis=1)
    loudness -= max(0, np.percentile(loudness, 30))  # what the flicker of noise alone gives
    peak = np.sort(loudness[judged_by])[-_SYLLABLE - 1]
    if peak * LEVEL_DB < _STANDS_OUT_DB:
        return {}

    def joined(frames: np.ndarray, gap: int) -> list[np.ndarray]:
        return np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1)

    def weight(run: np.ndarray) -> float:
        return float(loudness[run].mean()) * min(len(run), _WORD)

    runs = joined(np.flatnonzero(loudness > 0.3 * peak), 3)
    most = max(map(weight, runs))
    runs = [
        run for run in runs if weight(run) == most or (len(run) >= _SYLLABLE and weight(run) > 0.1 * most)
    ]
    return {
        Extent(int(run[0]), int(run[-1]) + 1): weight(run) for run in joined(np.concatenate(runs), _PAUSE)
    }


def aligned(takes: list[np.ndarray]) -> np.ndarray:
    """For the levels of each take of one word, its frame at each of the KNOTS, by dynamic time warping."""
    shapes = [_shape(take) for take in takes]
    paths = [np.linspace(0, len(shape) - 1, KNOTS).round().astype(int) for shape in shapes]
    # At first one take is the pattern: the mean of takes that are out of step would keep them so.
    patterns = [np.argsort([len(take) for take in takes], kind="stable")[len(takes) // 2]]
    for _ in range(3):
        shapes = [_centred(shape, path) for shape, path in zip(shapes, paths, strict=True)]
        typical = np.mean([shapes[take][paths[take]] for take in patterns], axis=0)
        paths, patterns = [_path(typical, shape) for shape in shapes], list(range(len(takes)))
    held = np.pad(paths, ((0, 0), (1, 1)), "edge")
    return (held[:, :-2] + 2 * held[:, 1:-1] + held[:, 2:]) / 4


def _shape(take: np.ndarray) -> np.ndarray:
    """The spectrum's coarse shape."""
    bands = take.shape[1]
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(8)))
    cosines[:, 0] /= np.sqrt(2)
    return np.maximum(take, float(take.max()) - _RANGE_DB / LEVEL_DB) @ cosines


def _centred(shape: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Without what the microphone and the voice add to every sound alike."""
    shape = shape - shape[path].mean(axis=0)
    return shape / (shape[path].std() + 1e-6)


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
