"""The rate, the window, the features and each axis' range, from the settings and some of the logs."""

import math
from collections import defaultdict
from dataclasses import replace
from statistics import median_low

import numpy as np

from pipeline.config.input import MAX_RATE_HZ, Input
from pipeline.data.entry import Entry, few
from pipeline.data.listing import Listing
from pipeline.inputs.motion.columns import Column, column_headed
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.motion.matching import matched, usual_columns
from pipeline.inputs.motion.reading import read_logs, recording_name
from pipeline.inputs.motion.timing import own_rate, stretches, unit_is_guessed
from pipeline.inputs.signal.peeking import idle_classes, peeked
from pipeline.inputs.signal.recording import Unreadable
from pipeline.runs.signal_format import Channel, SignalFormat, triads
from stm32_export.errors import Error, did_you_mean

_VIBRATION_HZ = 15  # no limb moves so fast
_VIBRATION_RATE_HZ = 200  # in slower logs the model finds frequencies itself, and keeps posture and direction
_WINDOW_SECONDS = {"samples": 2.56, "spectrum": 1.0}
_WINDOW_SAMPLES = {"samples": (32, 1024), "spectrum": (128, 2048)}
_SLOWEST_GUESS_HZ = 10  # under it, vibration at some kHz is as likely
_FEWEST_WINDOWS = 16  # of a class that has to be split by time
_HEADROOM = {"samples": 1.25, "spectrum": 4}

OfClass = dict[str, list[np.ndarray]]  # each class's stretches


def motion_format(keys: Input, listing: Listing) -> SignalFormat:
    names = {recording_name(entry.name) for entry in peeked(listing).entries}
    some = replace(listing, entries=[e for e in listing.training_entries if recording_name(e.name) in names])
    problems: list[str] = []
    logs: list[tuple[list[Entry], Log, float | None]] = []
    for entries, log in read_logs(some):
        try:
            if isinstance(log, Unreadable):
                raise log
            logs.append((entries, log, own_rate(log, keys.rate_hz)))
        except Unreadable as error:
            problems.append(f"{entries[0].name} ({error})")

    of_class: OfClass = defaultdict(list)
    if logs:
        rate_hz = keys.rate_hz or _rate({entries[0].name: rate for entries, _, rate in logs})
        if not keys.rate_hz and any(unit_is_guessed(log) for _, log, _ in logs):
            _doubt(rate_hz)
        columns = _columns(keys.columns, [log for _, log, _ in logs])
    for entries, log, _ in logs:
        try:
            for part in stretches(matched(log, columns), rate_hz)[0]:
                of_class[entries[0].label if part.label is None else part.label].append(part.samples)
        except Unreadable as error:
            problems.append(f"{entries[0].name} ({error})")
    of_class.pop("", None)
    if not of_class:  # otherwise the data stage reports them
        raise Error(f"No log that we tried in {listing.path} can be read: {few(problems, 3)}.")

    idle = idle_classes(keys.idle, listing.classes)
    features = keys.features or ("spectrum" if _vibrates(of_class, columns, rate_hz) else "samples")
    window = (
        round(keys.window_ms / 1000 * rate_hz) if keys.window_ms else _window(of_class, features, rate_hz)
    )
    channels = _channels(columns, of_class, _HEADROOM[features])
    return SignalFormat(rate_hz, window, features, channels, idle=idle)


def _rate(rates: dict[str, float | None]) -> float:
    if untimed := [name for name, rate in rates.items() if rate is None]:
        raise Error(
            f"There is no time column in {few(untimed, 3)}. Say how many rows were logged a second, "
            "as in input.rate_hz=100."
        )
    rate = min(MAX_RATE_HZ, median_low(filter(None, rates.values())))
    binary = 2 ** round(math.log2(rate))  # as 1,024 Hz, which three digits would miss
    return float(binary if abs(rate / binary - 1) < 0.001 else f"{rate:.3g}")


def _doubt(rate_hz: float) -> None:
    guess = f"The logs' time column names no unit, and their rate may be {rate_hz:g} Hz or 1,000 times that."
    if rate_hz < _SLOWEST_GUESS_HZ:
        raise Error(f"{guess} Say which with input.rate_hz.")
    if 1000 * rate_hz <= MAX_RATE_HZ:
        print(f"Warning: {guess} We take the first; input.rate_hz says otherwise.")


def _columns(named: list[str] | None, logs: list[Log]) -> tuple[Column, ...]:
    usual = usual_columns(logs)
    if named is None:
        return usual
    if not usual[0].name:
        raise Error("input.columns names columns, but the logs have no header. Give them one, or remove it.")
    known = {column.key: column for columns in (*(log.columns for log in logs), usual) for column in columns}
    wanted = list(map(column_headed, named))
    for column in wanted:
        if column.key not in known:
            names = [one.name for one in known.values()]
            raise Error(f"input.columns: no log has '{column.name}'. {did_you_mean(column.name, names)}")
    return tuple(Column(known[one.key].name, one.unit or known[one.key].unit) for one in wanted)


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
