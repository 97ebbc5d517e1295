"""Where a recording's windows lie, and which of them hold something."""

import numpy as np

from pipeline.runs.signal_format import SignalFormat

# Places in one array of samples. Beyond first..end, the nearest sample stands in: silence, or lying still.
WINDOW = np.dtype([("start", "i8"), ("first", "i8"), ("end", "i8"), ("recording", "i4"), ("heard", "?")])

SHORTEST = 0.25  # of a window: a shorter stretch gives none

_ONE_WINDOW = 1.25  # a stretch of up to so many windows' length gives one
_UNDER_LOUDEST_DB = 20
_STANDS_OUT_DB, _OVER_FLOOR_DB = 9, 4


def windows_of(samples: np.ndarray, first: int, end: int, signal: SignalFormat) -> np.ndarray:
    """Evenly spread over samples[first:end], each about half over the last."""
    spare = end - first - signal.window
    if end - first <= _ONE_WINDOW * signal.window:
        starts = np.array([spare // 2])
    else:
        starts = np.linspace(0, spare, max(1, round(2 * spare / signal.window)) + 1).round()
    windows = np.zeros(len(starts), WINDOW)
    windows["start"], windows["first"], windows["end"], windows["heard"] = first + starts, first, end, True
    if signal.features == "log_mel" and len(windows) > 1 and not signal.keep_quiet:
        powers = [samples[start : start + signal.window].var() for start in windows["start"]]
        windows["heard"] = _stand_out(10 * np.log10(np.add(powers, 1e-3)))
    return windows


def cut(samples: np.ndarray, windows: np.ndarray, length: int) -> np.ndarray:
    """(windows, length, channels)"""
    batch = np.empty((len(windows), length, samples.shape[1]), samples.dtype)
    for out, (start, first, end, _, _) in zip(batch, windows.tolist(), strict=True):
        before, through = min(max(first - start, 0), length), min(max(end - start, 0), length)
        out[:before], out[through:] = samples[first], samples[end - 1]
        out[before:through] = samples[start + before : start + through]
    return batch


def _stand_out(decibels: np.ndarray) -> np.ndarray:
    """All of a steady sound. Of a brief one, the windows that are louder than what surrounds it."""
    loudest, floor = decibels.max(), np.percentile(decibels, 20)
    brief = loudest - floor > _STANDS_OUT_DB
    return decibels >= max(loudest - _UNDER_LOUDEST_DB, floor + _OVER_FLOOR_DB if brief else -np.inf)
