"""From a log's rows, however they are timed, to evenly spaced samples."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.data.entry import Unreadable, split_named
from pipeline.data.rows import escaped
from pipeline.inputs.motion.clock import GAP, Clock, clock_of
from pipeline.inputs.motion.columns import factor
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.signal.recording import Stretch
from pipeline.inputs.signal.resampling import resampled

MOST_LOST = 0.1  # the share of a log's rows that may be left out, or filled in
NEAR_RATE = 1.1  # a sensor's true rate is within this factor of the one that it is set to

_UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}  # that stamps may be in, if they do not say
_SAME_RATE = 0.01  # no sensor's oscillator is better
_MAX_UPSAMPLING = 16
_SHORTEST_STRETCH = 16  # rows between gaps, on average


class Timing(NamedTuple):
    clock: Clock  # of the rows that have a time
    unit: str  # of the stamps; empty if there are none
    rate_hz: float | None


class Cut(NamedTuple):
    stretches: list[Stretch]
    gaps: int
    timing: Timing


def timing_of(log: Log, hint_hz: float | None = None) -> Timing:
    """`hint_hz` is the rate of a log with no time, and tells the unit of stamps that name none."""
    if log.times is None:
        rows = len(log.values)
        return Timing(Clock(1, np.arange(rows), np.zeros(rows - 1, bool)), "", hint_hz)
    timed = np.isfinite(log.times)
    stamps = log.times[timed]
    clock = clock_of(stamps, log.values[timed])
    if log.time.unit == "ticks":
        return Timing(clock, "ticks", hint_hz)
    unit = log.time.unit if factor(log.time.unit, "s") else _guessed_unit(stamps, clock.step, hint_hz)
    return Timing(clock, unit, 1 / (clock.step * (factor(unit, "s") or 1)))


def date_unit(stamps: np.ndarray) -> str | None:
    """The one in which they count from 1970 to about now."""
    return next((unit for unit, size in _UNITS.items() if 1e9 < np.nanmin(stamps) * size < 3e9), None)


def stretches(log: Log, rate_hz: float) -> Cut:
    """The log at `rate_hz`, cut wherever its time jumps or its label, person or split changes."""
    timing = timing_of(log, rate_hz)
    own_hz = timing.rate_hz or rate_hz
    if own_hz * _MAX_UPSAMPLING < rate_hz:
        raise Unreadable(f"its rate is {own_hz:.3g} Hz, far under {rate_hz:g} Hz; see input.time_unit")
    timed = np.arange(len(log.values)) if log.times is None else np.flatnonzero(np.isfinite(log.times))
    whole = np.isfinite(log.values).all(axis=1)[timed]
    rows, places = timed[whole], timing.clock.places[whole]
    _refuse_missing(log, len(rows))

    steps = np.diff(places)
    jumps = (steps > GAP) | (np.diff(np.append(0, np.cumsum(timing.clock.restarts))[whole]) > 0)
    cuts = np.diff(np.searchsorted(log.breaks, rows, side="right")) > 0
    marks = (log.labels, log.groups, log.splits)
    for texts in marks:
        if texts is not None:
            cuts |= np.diff(np.append(0, np.cumsum(texts[1:] != texts[:-1]))[rows]) > 0
    gaps, cuts = int(np.sum(jumps & ~cuts)), cuts | jumps  # a new take may well begin at another time
    filled = np.sum(steps[~cuts] - 1)
    if filled > max(3, MOST_LOST * len(rows)) or gaps > max(2, len(rows) / _SHORTEST_STRETCH):
        raise Unreadable(
            f"by its column {log.time.name}, its {len(rows):,} rows have {gaps:,} gaps, and {filled:,.0f} "
            "more are lost; if they were sampled evenly, set input.time_column=none and input.rate_hz"
        )

    parts = []
    exact_hz = rate_hz if abs(own_hz / rate_hz - 1) < _SAME_RATE else own_hz
    for first, end in pairwise([0, *np.flatnonzero(cuts) + 1, len(rows)]):
        samples = _evenly(places[first:end] - places[first], log.values[rows[first:end]])
        samples = resampled(samples, exact_hz, rate_hz).astype(np.float32)
        label, group, split = (None if texts is None else str(texts[rows[first]]) for texts in marks)
        start = float(places[first] - places[0]) / own_hz
        parts.append(Stretch(samples, start, label, escaped(group or ""), split_named(split or "")))
    return Cut(parts, gaps, timing)


def _guessed_unit(stamps: np.ndarray, step: float, hint_hz: float | None) -> str:
    rates = {unit: 1 / (step * size) for unit, size in _UNITS.items()}
    nearest = min(rates, key=lambda unit: abs(math.log(rates[unit] / hint_hz))) if hint_hz else ""
    if hint_hz and 1 / NEAR_RATE < rates[nearest] / hint_hz < NEAR_RATE:
        return nearest
    if (date := date_unit(stamps)) and rates[date] > 1 / NEAR_RATE:
        return date
    if step < 0.999 and (stamps % 1).any():
        return "s"
    return nearest or next((unit for unit, rate in rates.items() if rate > 1.001), "ns")


def _refuse_missing(log: Log, kept: int) -> None:
    rows = len(log.values)
    if not kept or rows - kept > max(3, MOST_LOST * rows):
        missing = np.sum(~np.isfinite(log.values), axis=0)
        worst = int(missing.argmax())
        if 2 * missing[worst] < rows - kept and log.times is not None and np.isnan(log.times).any():
            raise Unreadable(f"its column {log.time.name} is empty in many rows; see input.time_column")
        raise Unreadable(
            f"its column {log.columns[worst].name or worst + 1} has no value in {missing[worst]:,} of "
            f"{rows:,} rows; choose the others with input.columns"
        )


def _evenly(places: np.ndarray, values: np.ndarray) -> np.ndarray:
    grid = np.arange(int(places[-1] + 0.5) + 1)
    if len(grid) == len(places) and np.allclose(grid, places, rtol=0, atol=1e-6):
        return values
    return np.stack([np.interp(grid, places, column) for column in values.T], axis=1)
