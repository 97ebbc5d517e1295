"""The window, the features and each axis' range, from the settings and some of the logs."""

import math

import numpy as np

from pipeline.config.input import Input
from pipeline.data.listing import Listing
from pipeline.inputs.motion.columns import Column
from pipeline.inputs.motion.settling import OfClass, settled
from pipeline.inputs.signal.peeking import idle_classes, refuse_too_many_windows
from pipeline.runs.signal_format import Channel, SignalFormat, triads
from stm32_export.errors import Error

_VIBRATION_HZ = 15  # no limb moves so fast
_VIBRATION_RATE_HZ = 200  # in slower logs the model finds frequencies itself, and keeps posture and direction
_WINDOW_SECONDS = {"samples": 2.56, "spectrum": 1.0}
_WINDOW_SAMPLES = {"samples": (32, 1024), "spectrum": (128, 2048)}
_FEWEST_WINDOWS = 16  # of a class that has to be split by time
_HEADROOM = {"samples": 1.25, "spectrum": 4}


def motion_format(keys: Input, listing: Listing) -> SignalFormat:
    if keys.keep_quiet:
        raise Error(
            "input.keep_quiet is only for sound: no window of motion is left out as quiet. Remove it."
        )
    log_keys, rate_hz, columns, of_class = settled(keys, listing)
    idle = idle_classes(keys.idle, listing.classes)
    features = keys.features or ("spectrum" if _vibrates(of_class, columns, rate_hz) else "samples")
    if keys.window_ms:
        window = round(keys.window_ms / 1000 * rate_hz)
    else:
        window = (
            min(map(_typical_length, of_class.values()))
            if keys.axes
            else _window(of_class, features, rate_hz)
        )
    if window >= 4:  # a shorter one is refused as such
        refuse_too_many_windows((len(part) for parts in of_class.values() for part in parts), window, rate_hz)
    channels = _channels(columns, of_class, _HEADROOM[features])
    return SignalFormat(rate_hz, window, features, channels, idle=idle, log_keys=log_keys)


def _vibrates(of_class: OfClass, columns: tuple[Column, ...], rate_hz: float) -> bool:
    """Whether the sensors vary faster than a limb can move. The size of their steps tells their frequency."""
    shortest = min(map(_typical_length, of_class.values()))
    if rate_hz < _VIBRATION_RATE_HZ or shortest < _WINDOW_SAMPLES["spectrum"][0]:
        return False
    # Summed over the classes and over a sensor's axes, so that its noise at rest counts for little.
    every = [part for parts in of_class.values() for part in parts]
    steps = np.sum([np.sum(np.diff(part, axis=0) ** 2, axis=0, dtype=float) for part in every], axis=0)
    sizes = np.sum([len(part) * part.var(axis=0, dtype=float) for part in every], axis=0)
    for triad in triads([column.name for column in columns]):
        steps[triad], sizes[triad] = steps[triad].sum(), sizes[triad].sum()
    return bool(np.mean(steps > sizes * (2 * np.sin(np.pi * _VIBRATION_HZ / rate_hz)) ** 2) >= 0.5)


def _typical_length(parts: list[np.ndarray]) -> int:
    """Half of the samples are in stretches at least as long, so that scraps between gaps do not count."""
    lengths = np.sort([len(part) for part in parts])
    return int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])


def _window(of_class: OfClass, features: str, rate_hz: float) -> int:
    least, most = _WINDOW_SAMPLES[features]
    window = _WINDOW_SECONDS[features] * rate_hz
    for parts in of_class.values():
        if len(parts) < 3:
            window = min(window, sum(map(len, parts)) / _FEWEST_WINDOWS)
    if features == "spectrum":
        window = 2 ** round(math.log2(window))
    return max(8, min(round(max(least, window)), most, *map(_typical_length, of_class.values())))


def _channels(columns: tuple[Column, ...], of_class: OfClass, headroom: float) -> tuple[Channel, ...]:
    classes = [np.concatenate(parts) for parts in of_class.values()]
    centres = np.median([np.median(values, axis=0) for values in classes], axis=0).astype(float)
    spans = headroom * np.max(
        [np.percentile(np.abs(values - centres), 99.5, axis=0) for values in classes], axis=0
    )
    for triad in triads([column.name for column in columns]):  # or an axis of mere noise would be magnified
        spans[triad] = spans[triad].max()
    spans = np.where(spans > 0, np.maximum(spans, 1e-4 * np.abs(centres)), np.maximum(1, np.abs(centres)))
    channels = []
    for column, centre, span in zip(columns, centres.tolist(), spans.tolist(), strict=True):
        digits = 1 - math.floor(math.log10(span))
        channels.append(Channel(column.name, column.unit, round(centre, digits + 1), round(span, digits)))
    return tuple(channels)
