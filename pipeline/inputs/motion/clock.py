"""Recovers a sensor's steady clock from stamps that are coarse, jitter, come late or come in packets.

A stamp may be late, but the rows after it then catch up. Only a delay that lasts is a loss of rows.
"""

from typing import NamedTuple

import numpy as np

from pipeline.data.entry import Unreadable

GAP = 4.5  # steps; up to three lost rows in a row are filled in

_REACH = 64  # rows, within which late stamps catch up, and which a packet has at most
_DISORDER = 8  # steps; a longer step back is a new start
_SMOOTHER = 0.85
_UNSTEADY = 0.05  # of a log's length: stamps that stray further from a steady clock had none behind them


class Clock(NamedTuple):
    step: float  # from one sample to the next, in the stamps' unit
    places: np.ndarray  # each row's, in steps from the first
    restarts: np.ndarray  # whether the stamps begin anew after each row but the last


def clock_of(stamps: np.ndarray, values: np.ndarray) -> Clock:
    """Of finite stamps, and the values that they are of."""
    steps = _unwrapped(np.diff(stamps))
    restarts = _restarts(steps)
    if not steps[~restarts].sum() > 0:
        raise Unreadable("its time never advances; input.time_column names another column, or none")
    step, reach = _rough_step(steps[~restarts], _moves(values)[~restarts])
    for _ in range(3):
        delays, losses, _ = _delays(np.where(restarts, 0, steps / step - 1), reach)
        step *= max(0.5, 1 + _drift(delays, losses, restarts))

    delays, losses, slack = _delays(np.where(restarts, 0, steps / step - 1), reach)
    rows = np.arange(len(stamps))
    steady = rows + np.append(0, np.cumsum(losses))
    stamped = np.maximum.accumulate(rows + delays)
    # A loop that polls a sensor does sample unevenly. Then its values are smoother by the stamps.
    unsteady = np.ptp(stamped - steady) > slack + _UNSTEADY * len(rows)
    believed = unsteady or _roughness(values, stamped) < _SMOOTHER * _roughness(values, steady)
    return Clock(step, _spread(stamped) if believed else steady, restarts)


def in_order(stamps: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """The order that the rows were sampled in, if that is not the order that they have."""
    steps = np.diff(stamps)
    restarts = _restarts(steps)
    if not (steps[~restarts] < 0).any() or not np.isfinite(stamps).all():
        return None
    order = np.lexsort((stamps, np.append(0, np.cumsum(restarts))))
    rows = np.arange(len(order))
    if np.abs(order - rows).max() > _REACH:
        return None
    # Otherwise it is the stamps that jitter, and the rows are in order.
    shorter, longer = np.percentile(np.diff(stamps[order]), [10, 90])
    even = shorter > 0 and longer - shorter <= max(0.02 * shorter, float(stamps[0].is_integer()))
    return order if even or _roughness(values[order], rows) < _SMOOTHER * _roughness(values, rows) else None


def _unwrapped(steps: np.ndarray) -> np.ndarray:
    """A timer of 16, 24 or 32 bits overflows, and loses no time by it."""
    usual = np.median(steps) if len(steps) else 0
    for size in (2**16, 2**24, 2**32):
        steps = np.where((steps < -size / 2) & (np.abs(steps + size - usual) < usual), steps + size, steps)
    return steps


def _restarts(steps: np.ndarray) -> np.ndarray:
    sizes = np.abs(steps[np.abs(steps) > 0])
    return steps < -_DISORDER * (np.median(sizes) if len(sizes) else 0)


def _rough_step(steps: np.ndarray, moves: np.ndarray) -> tuple[float, int]:
    """And within how many rows late stamps catch up, which is 0 if none are late."""
    usual = np.median(steps[steps > 0])  # from one delivery of rows to the next
    pauses = steps > GAP * usual
    if pauses.sum() >= max(4, len(steps) / _REACH) and steps[pauses].sum() > 2 * steps[~pauses].sum():
        # Between packets, unlike between gestures, the values carry on, and long packets come regularly.
        shorter, longer = np.percentile(steps[pauses], [25, 75])
        carry_on = moves[pauses].mean() <= 3 * moves[~pauses].mean()
        if carry_on and (longer <= 2 * shorter or pauses.mean() > 1 / 16):
            usual = np.median(steps[pauses])
    near = np.abs(steps / usual - 1) < 0.6
    if near.mean() > 0.9 and 2 * np.sum(steps < 0.6 * usual) <= np.sum(steps > 1.5 * usual):
        return float(steps[near].mean()), 0
    deliveries = np.flatnonzero(steps > 0.4 * usual)
    times, lag = np.cumsum(steps)[deliveries], np.clip(len(deliveries) // 4, 1, 8)
    slopes = (times[lag:] - times[:-lag]) / (deliveries[lag:] - deliveries[:-lag])
    step = np.median(slopes[slopes > 0]) if (slopes > 0).any() else steps.mean()
    return float(step), max(_REACH, round(3 * usual / step))


def _delays(excess: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray, float]:
    """From what each step has in excess: the stamps' delays, the steps' lost rows, and the most lateness."""
    delays = np.append(0, np.cumsum(excess))
    if not reach:
        # Rows are lost where a step is longer than jitter makes any short, and the next rows stay as late.
        lasts = np.convolve(excess, np.array([1, 2, 3, 2, 1]) / 3)[2:-2] > 0.5
        return (
            delays,
            np.where(lasts & (excess > np.clip(-1.2 * excess.min(), 0.5, 0.7)), excess.round(), 0),
            1,
        )
    # Among late stamps only a gap can be told. Just before one, or the end, they have no time to catch up.
    lasting = _least_ahead(delays, reach)
    slack, losses = (delays - lasting).max() + 0.5, np.diff(lasting)
    sure = losses > max(slack, GAP - 1)
    settled = _least_ahead(np.append(~sure, False), reach)[:-1]
    return delays, np.where(sure | (settled & (losses > GAP - 1)), losses, 0), slack


def _drift(delays: np.ndarray, losses: np.ndarray, restarts: np.ndarray) -> float:
    """The slope between the most punctual stamps at the two ends of the longest stretch."""
    edges = np.r_[0, np.flatnonzero(restarts | (losses > GAP - 1)) + 1, len(delays)]
    longest = np.diff(edges).argmax()
    delays = (delays - np.append(0, np.cumsum(losses)))[edges[longest] : edges[longest + 1]]
    if not (third := len(delays) // 3):
        return 0
    early, late = delays[:third].argmin(), len(delays) - third + delays[-third:].argmin()
    return float((delays[late] - delays[early]) / (late - early))


def _least_ahead(values: np.ndarray, reach: int) -> np.ndarray:
    """The least of each value and the `reach` or more that follow it."""
    least = values.copy()
    for shift in 2 ** np.arange((reach - 1).bit_length()):
        least[:-shift] = np.minimum(least[:-shift], least[shift:])
    return least


def _spread(places: np.ndarray) -> np.ndarray:
    """Rows that share a stamp are spread up to the next, but never into a gap."""
    stamps, firsts, counts = np.unique(places, return_index=True, return_counts=True)
    room = np.diff(stamps, append=np.inf) / counts
    each = np.where(room > GAP, 1, room)
    return places + (np.arange(len(places)) - np.repeat(firsts, counts)) * np.repeat(each, counts)


def _moves(values: np.ndarray) -> np.ndarray:
    """How far the values move from each row to the next, with each channel counting alike."""
    moves = np.nan_to_num(np.abs(np.diff(values, axis=0)))
    return moves @ (1 / (moves.mean(axis=0) + 1e-30))


def _roughness(values: np.ndarray, places: np.ndarray) -> float:
    """How far the first thousands of rows lie off the line between their neighbours."""
    values, places = values[:5000], places[:5000]
    widths = places[2:] - places[:-2]
    shares = ((places[1:-1] - places[:-2]) / np.maximum(widths, 1e-9))[:, None]
    off = np.nan_to_num(np.abs(values[1:-1] - values[:-2] * (1 - shares) - values[2:] * shares))
    sizes = np.nan_to_num(np.abs(np.diff(values, axis=0))).sum(axis=0) + 1e-30
    return float(np.mean(off / sizes)) if len(off) > 16 else np.inf
