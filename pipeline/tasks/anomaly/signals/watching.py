"""The window and the axes' ranges for watching a machine, from those that a classifier would take."""

import math
from dataclasses import replace

import numpy as np

from pipeline.config.input import Input
from pipeline.data.listing import Listing
from pipeline.inputs.signal.kind import Signals
from pipeline.inputs.signal.peeking import peeked
from pipeline.inputs.signal.recording import Recording
from pipeline.runs.signal_format import Channel, SignalFormat, triads

_LEAST_SAMPLES = 128
_MOST_VALUES = 12_288  # of motion, so that the stream and the model stay within 8 KiB
_FEWEST_WINDOWS = 30  # in all the data, before the window may grow
_ENOUGH_FILES = 20
_MORE_HEADROOM = 2
_MOST_WIDENED = 32  # times, beyond which the vibration itself would get too few steps


def watched_format(kind: Signals, signal: SignalFormat, keys: Input, listing: Listing) -> SignalFormat:
    window = signal.window if keys.window_ms else _window(kind, signal, listing)
    headroom = _MORE_HEADROOM * (3 if signal.features == "samples" else 1)
    channels = _with_room_to_turn([replace(one, span=headroom * one.span) for one in signal.channels])
    return SignalFormat(signal.rate_hz, window, "profile", channels)


def _window(kind: Signals, signal: SignalFormat, listing: Listing) -> int:
    """Twice as long where the recordings allow it: a machine is steady, and a longer mean is steadier."""
    wanted = 2 * signal.window
    if signal.channels:
        wanted = max(_LEAST_SAMPLES, min(wanted, _MOST_VALUES // len(signal.channels)))
    lengths: list[int] = []
    for count, (_, recording) in enumerate(kind.read_all(peeked(listing), signal), 1):
        if isinstance(recording, Recording):
            lengths += [len(stretch.samples) for stretch in recording.stretches]
        if count >= _ENOUGH_FILES and sum(lengths) >= _FEWEST_WINDOWS * wanted:
            break
    typical = np.quantile(lengths or [wanted], 0.1, weights=lengths or None, method="inverted_cdf")
    affordable = max(signal.window, _LEAST_SAMPLES, sum(lengths) // _FEWEST_WINDOWS)
    return int(min(wanted, typical, affordable))


def _with_room_to_turn(channels: list[Channel]) -> tuple[Channel, ...]:
    """Another unit may be mounted another way up, and gravity must not push its axes out of range."""
    for triad in triads([channel.name for channel in channels]):
        gravity = math.hypot(*(channels[axis].centre for axis in triad))
        for axis in triad:
            span = min(channels[axis].span + 2 * gravity, _MOST_WIDENED * channels[axis].span)
            channels[axis] = replace(channels[axis], span=span)
    return tuple(replace(channel, span=float(f"{channel.span:.3g}")) for channel in channels)
