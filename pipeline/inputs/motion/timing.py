"""From a log's rows, however they are timed, to evenly spaced samples."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pipeline.inputs.motion.logs import Log
from pipeline.inputs.signal.recording import Stretch, Unreadable
from pipeline.inputs.signal.resampling import resampled

_GAP = 4.5  # usual steps; up to three lost rows in a row are filled in
_TICKS = (1, 1e-3, 1e-6, 1e-9)
_SAME_RATE = 0.005  # no sensor's oscillator is better
_MAX_UPSAMPLING = 16
_LONGEST_BURST = 64  # rows


def own_rate(log: Log, hint_hz: float | None = None) -> float | None:
    """By the log's clock, if it has one. `hint_hz` tells the clock's unit where the log does not."""
    if (log := _without_bursts(log)).times is None:
        return None
    steps = np.diff(log.times[np.isfinite(log.times)])
    if not (steps > 0).any():
        raise Unreadable("its time never advances")
    steps, usual = np.trim_zeros(steps, "b"), np.median(steps[steps > 0])  # a last packet has no end
    step = _mean_step(steps[(steps >= 0) & (steps < _GAP * usual)], usual)
    return 1 / (step * _tick(log, step, hint_hz))


def stretches(log: Log, rate_hz: float) -> tuple[list[Stretch], int]:
    """The log at `rate_hz`, cut wherever its time jumps or its label changes, and the count of such jumps."""
    log = _without_bursts(log)
    own_hz = own_rate(log, rate_hz) or rate_hz
    if own_hz * _MAX_UPSAMPLING < rate_hz:
        raise Unreadable(f"its rate is {own_hz:.3g} Hz, far under {rate_hz:g} Hz")
    times = np.arange(len(log.values)) / rate_hz if log.times is None else _seconds(log, rate_hz)
    rows = np.flatnonzero(np.isfinite(times) & (np.abs(log.values) < 1e30).all(axis=1))
    if not len(rows):
        raise Unreadable("no row has a value in every column; choose some with input.columns")
    if len(rows) > 1 and np.median(np.diff(rows)) > _GAP:
        index = np.isnan(log.values).sum(axis=0).argmax()
        name = log.columns[index].name or index + 1
        raise Unreadable(f"its column {name} is empty in most rows; choose the others with input.columns")
    steps = np.diff(times[np.isfinite(times)])
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    times, steps = times[rows], np.diff(times[rows])
    jumps = (steps < 0) | (steps > _GAP * usual)
    cuts = jumps | (np.diff(np.searchsorted(log.breaks, rows, side="right")) > 0)
    if log.labels is not None:
        cuts |= log.labels[rows[1:]] != log.labels[rows[:-1]]
    # Where the clock runs backwards, events are still told in the order of the rows.
    elapsed = np.concatenate([[0], np.cumsum(np.where(steps < 0, usual, steps))])
    return [
        Stretch(
            _evenly(times[first:end] - times[first], log.values[rows[first:end]], own_hz, rate_hz),
            float(elapsed[first]),
            None if log.labels is None else str(log.labels[rows[first]]),
        )
        for first, end in pairwise([0, *np.flatnonzero(cuts) + 1, len(rows)])
    ], int(jumps.sum())


def in_gaps(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Which of the moments lie outside the sorted `times`, or in a gap between two of them."""
    steps = np.diff(times, prepend=-np.inf, append=np.inf)
    usual = np.median(steps[1:-1][steps[1:-1] > 0]) if np.ptp(times) else 0
    return (steps[np.searchsorted(times, moments)] > _GAP * usual) & ~np.isin(moments, times)


def unit_is_guessed(log: Log) -> bool:
    return log.times is not None and not log.tick and not _tick_since_1970(log.times)


def _without_bursts(log: Log) -> Log:
    """A host stamps the rows of a packet moments apart, as it reads them. They all get the first's stamp."""
    if log.times is None or not ((steps := np.diff(log.times)) > 0).any():
        return log
    pauses = steps > _GAP * np.median(steps[steps > 0])
    if pauses.sum() < max(4, len(steps) / _LONGEST_BURST):
        return log
    shorter, longer = np.percentile(steps[pauses], [25, 75])
    if longer > 2 * shorter or steps[pauses].sum() < 2 * np.nansum(np.abs(steps[~pauses])):
        return log  # lost rows
    firsts = np.flatnonzero(np.append(True, pauses | ~(steps >= 0)))
    return replace(log, times=np.repeat(log.times[firsts], np.diff(firsts, append=len(log.times))))


def _mean_step(steps: np.ndarray, usual: float) -> float:
    """A few lost rows do not lower the rate, though a clock too coarse for it averages out."""
    regular = (steps > 0.4 * usual) & (steps < 1.6 * usual)
    return float(steps[regular].mean() if regular.mean() > 0.9 else steps.mean())


def _tick(log: Log, step: float, hint_hz: float | None) -> float:
    assert log.times is not None
    if log.tick:
        return log.tick
    if hint_hz:
        return min(_TICKS, key=lambda tick: abs(math.log(step * tick * hint_hz)))
    # Otherwise the unit that makes it a rate above 1 Hz, and up to 1 kHz.
    return _tick_since_1970(log.times) or next((tick for tick in _TICKS if step * tick < 0.999), _TICKS[-1])


def _tick_since_1970(times: np.ndarray) -> float | None:
    return next((tick for tick in _TICKS if 1e9 < np.nanmin(times) * tick < 3e9), None)


def _seconds(log: Log, hint_hz: float) -> np.ndarray:
    assert log.times is not None
    steps = np.diff(log.times)
    step = np.median(steps[steps > 0]) * np.sum(steps > 0) / np.sum(steps >= 0)
    return (log.times - np.nanmin(log.times)) * _tick(log, step, hint_hz)


def _evenly(times: np.ndarray, values: np.ndarray, own_hz: float, rate_hz: float) -> np.ndarray:
    if abs(own_hz / rate_hz - 1) < _SAME_RATE:
        own_hz = rate_hz
    if not _is_even(times, own_hz):
        stamps, firsts = np.unique(times, return_index=True)
        # Rows that share a stamp, as a radio's packets do, are spread up to the next.
        ends = np.append(stamps, stamps[-1] + (len(times) - firsts[-1]) / own_hz)
        times = np.interp(np.arange(len(times)), np.append(firsts, len(times)), ends)
        grid = np.arange(int(times[-1] * own_hz + 0.5) + 1) / own_hz
        values = np.stack([np.interp(grid, times, column) for column in values.T], axis=1)
    return resampled(values, own_hz, rate_hz).astype(np.float32)


def _is_even(times: np.ndarray, rate_hz: float) -> bool:
    """Whether only their rounding keeps the stamps off a straight line. That must not blur the values."""
    if len(times) < 3 or not times[-1]:
        return True
    steps = np.diff(times)
    step, last_digit = times[-1] / len(steps), np.ptp(steps)
    off_line = np.abs(times - step * np.arange(len(times))).max()
    rounded = len(np.unique(np.round(steps / step, 2))) <= 2 and not math.isclose(last_digit * rate_hz, 1)
    return abs(step * rate_hz - 1) < _SAME_RATE and off_line <= (last_digit if rounded else 0) + 0.02 * step
