"""A board's rate and its pauses, from when its lines arrived.

The board's clock is even, and USB and this computer only ever make a line late. So the earliest arrivals
lie on the board's clock, and lines that stay late, where others catch up, follow a pause.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from time import monotonic
from typing import NamedTuple

import numpy as np

from pipeline.port.lines import Line
from stm32_export.errors import Error

_SPAN_S = 0.3  # longer than the batches of any USB bridge, and shorter than a gesture
_SHORTEST_PAUSE_S, _SHORTEST_PAUSE_SAMPLES = 0.2, 3


class Timeline(NamedTuple):
    rate_hz: float
    pauses: dict[int, float]  # the seconds that are missing before the line of each index

    def times(self, count: int) -> np.ndarray:
        steps = np.full(count, 1 / self.rate_hz)
        steps[list(self.pauses)] += list(self.pauses.values())
        return steps.cumsum() - steps[0]


def shortest_pause(rate_hz: float) -> float:
    return max(_SHORTEST_PAUSE_S, _SHORTEST_PAUSE_SAMPLES / rate_hz)


def in_whole_bursts(batches: Iterable[list[Line]], rate_hz: float) -> Iterator[list[Line]]:
    """The same lines, but those after a silence wait until they show whether they make up for it.

    A sensor's FIFO is emptied in a burst, of which one batch may hold only the start.
    """
    held: list[Line] = []
    last = np.inf  # the arrival before them
    for batch in batches:
        held += batch
        arrivals = [line.arrival for line in held]
        after = np.flatnonzero(np.diff(arrivals, prepend=last) > shortest_pause(rate_hz))
        ready = after[-1] if len(after) and monotonic() - arrivals[after[-1]] < _SPAN_S else len(held)
        if ready:
            yield held[:ready]
            held, last = held[ready:], arrivals[ready - 1]
    yield held


def timeline_of(turns: Sequence[Line]) -> Timeline:
    """From a line for each turn of the board's loop."""
    arrivals = np.array([line.arrival for line in turns])
    places = np.flatnonzero(np.diff(arrivals, append=np.inf) > 0)  # the last of each chunk waited least
    times = arrivals[places]
    if len(times) < 3 or times[-1] - times[0] < _SPAN_S / 2:
        raise Error(
            f"The {len(turns):,} samples came too nearly at once to tell their rate. Go on for longer."
        )
    later = np.searchsorted(times, times + min(_SPAN_S, (times[-1] - times[0]) / 3))
    earlier = np.flatnonzero(later < len(times))
    later = later[earlier]
    period = float(np.median((times[later] - times[earlier]) / (places[later] - places[earlier])))

    pauses = _pauses(times, times - period * places, shortest_pause(1 / period))
    for _ in range(2):
        period += _drift(places, times - period * places, [0, *pauses, len(times)])
    return Timeline(1 / period, {int(places[index - 1]) + 1: seconds for index, seconds in pauses.items()})


def _pauses(times: np.ndarray, lags: np.ndarray, shortest: float) -> dict[int, float]:
    """By the index of the first arrival after each."""
    pauses = {}
    for index in np.flatnonzero(np.diff(lags) > shortest) + 1:
        end = np.searchsorted(times, times[index] + _SPAN_S)
        if end < len(times) and (seconds := lags[index:end].min() - lags[index - 1]) > shortest:
            pauses[int(index)] = float(seconds)
    return pauses


def _drift(places: np.ndarray, lags: np.ndarray, bounds: list[int]) -> float:
    """How much longer a period is than the lags assume, by the earliest arrival near each part's ends."""
    seconds, samples = 0.0, 0
    for start, end in pairwise(bounds):
        if third := (end - start) // 3:
            first, last = (edge + lags[edge : edge + third].argmin() for edge in (start, end - third))
            seconds, samples = seconds + lags[last] - lags[first], samples + places[last] - places[first]
    return float(seconds / samples) if samples else 0.0
