"""Settles from some of the logs how all are read, and refuses to where two readings are plausible."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from statistics import median_low
from typing import NamedTuple

import numpy as np

from pipeline.config.input import MAX_RATE_HZ, Input
from pipeline.data.entry import Entry, Unreadable, few
from pipeline.data.listing import Listing
from pipeline.inputs.motion.columns import Column, column_headed, factor
from pipeline.inputs.motion.logs import MAX_CHANNELS, Log
from pipeline.inputs.motion.matching import matched, usual_columns
from pipeline.inputs.motion.reading import read_logs
from pipeline.inputs.motion.takes import take_of
from pipeline.inputs.motion.timing import NEAR_RATE, Timing, date_unit, stretches, timing_of
from pipeline.inputs.signal.peeking import peeked
from pipeline.runs.signal_format import LogKeys, triads
from stm32_export.errors import Error, did_you_mean

OfClass = dict[str, list[np.ndarray]]  # each class's stretches

_TICKS = re.compile(r".*(tick|cycle|count|cnt).*")
_SLOWEST_DATES_HZ = 1 / 3600


class Settled(NamedTuple):
    keys: LogKeys
    rate_hz: float
    columns: tuple[Column, ...]
    of_class: OfClass


def settled(keys: Input, listing: Listing) -> Settled:
    log_keys = LogKeys(**{name: value for name in vars(LogKeys()) if (value := getattr(keys, name))})
    takes = {take_of(entry.name) for entry in peeked(listing).entries}
    some = replace(listing, entries=[e for e in listing.training_entries if take_of(e.name) in takes])
    problems: list[str] = []
    logs: list[tuple[Entry, Log, Timing]] = []
    for entries, log in read_logs(some, log_keys, list(map(column_headed, keys.columns or ()))):
        try:
            if isinstance(log, Unreadable):
                raise log
            logs.append((entries[0], log, timing_of(log, keys.rate_hz)))
        except Unreadable as error:
            problems.append(f"{entries[0].name} ({error})")

    of_class: OfClass = defaultdict(list)
    if logs:
        _check_named(log_keys, [log for _, log, _ in logs])
        ticks = {_counts_ticks(e.name, log, t, keys.rate_hz) for e, log, t in logs if _names_no_unit(log)}
        if True in ticks:
            log_keys = replace(log_keys, time_unit="ticks")
            logs = [(entry, _in_ticks(log), timing) for entry, log, timing in logs]
        rate_hz = keys.rate_hz or _rate({entry.name: timing.rate_hz for entry, _, timing in logs})
        columns = _columns(keys.columns, [log for _, log, _ in logs])
    for entry, log, _ in logs:
        try:
            parts = stretches(matched(log, columns), rate_hz).stretches
        except Unreadable as error:
            problems.append(f"{entry.name} ({error})")
            continue
        is_of_one_class = len({part.label for part in parts} - {""}) == 1
        for part in (part for part in parts if part.label != ""):
            label = entry.label if is_of_one_class else listing.renaming.class_of(part.label or "")
            if label or not entry.label:
                of_class[label].append(part.samples)
    if not of_class:  # otherwise the data stage reports them
        raise Error(f"No log that we tried in {listing.path} can be read: {few(problems, 1)}.")
    kept = list(range(len(columns))) if keys.columns else _sensors(columns, of_class, logs[0][0].name)
    if len(kept) > MAX_CHANNELS:
        raise Error(
            f"{logs[0][0].name} has {len(kept)} columns of values, and we take up to {MAX_CHANNELS}. "
            "Choose some with input.columns. If a row is a whole signal, set input.axes."
        )
    of_class = {label: [part[:, kept] for part in parts] for label, parts in of_class.items()}
    return Settled(log_keys, rate_hz, tuple(columns[index] for index in kept), of_class)


def _names_no_unit(log: Log) -> bool:
    return log.times is not None and log.time.unit != "ticks" and not factor(log.time.unit, "s")


def _in_ticks(log: Log) -> Log:
    return replace(log, time=log.time._replace(unit="ticks")) if _names_no_unit(log) else log


def _counts_ticks(name: str, log: Log, timing: Timing, given_hz: float | None) -> bool:
    """Whether stamps with no unit are a timer's ticks, and not in the unit that `timing` guessed."""
    assert log.times is not None and timing.rate_hz
    found_hz, step, date = timing.rate_hz, timing.clock.step, date_unit(log.times)
    headed_ticks = bool(log.time.unit or _TICKS.fullmatch(log.time.key))
    if given_hz:
        ticks_hz, ratio = step * given_hz, found_hz / given_hz
        binary = ticks_hz > 1000 and abs(2 ** round(math.log2(ticks_hz)) / ticks_hz - 1) < 0.001
        if headed_ticks:
            return True
        if 1 / NEAR_RATE < ratio < NEAR_RATE or (timing.unit == "s" and ratio < 20) or timing.unit == date:
            return False
        if binary or (timing.unit != "s" and (ratio > 64 or 64 / 1000 < ratio < 1 / 4)):
            return True
        other = f"ticks of a timer, with rows at the {given_hz:g} Hz of input.rate_hz"
    elif headed_ticks or math.isclose(step, 1):
        other = "ticks of a timer, with rows at the rate that you give as input.rate_hz"
    elif timing.unit == date or (timing.unit == "s" and found_hz < 4 * MAX_RATE_HZ):
        return False
    elif date and (dated_hz := 1 / step / (factor(date, "s") or 1)) > _SLOWEST_DATES_HZ:
        other = f"{date} since 1970, at {dated_hz:.3g} Hz"
    elif 1000 * found_hz <= MAX_RATE_HZ or timing.unit == "s":
        other = "days" if timing.unit == "s" else f"a finer unit, at {1000 * found_hz:,.0f} Hz"
    else:
        return False
    raise Error(
        f"The column {log.time.name} of {name} names no unit of time. It may count {timing.unit}, at "
        f"{found_hz:.3g} Hz, or {other}. Say which with input.time_unit: s, ms, us, ns, min, h, d or ticks."
    )


def _rate(rates: dict[str, float | None]) -> float:
    if untimed := [name for name, rate in rates.items() if rate is None]:
        raise Error(
            f"There is no time column in {few(untimed, 3)}, or one of ticks. Say how many rows were logged a "
            "second, as in input.rate_hz=100."
        )
    rate = min(MAX_RATE_HZ, median_low(filter(None, rates.values())))
    binary, round_ = 2 ** round(math.log2(rate)), float(f"{rate:.1g}")  # three digits would miss 1,024 Hz
    return float(
        binary
        if abs(rate / binary - 1) < 0.001
        else round_
        if abs(rate / round_ - 1) < 0.004
        else f"{rate:.3g}"
    )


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


def _sensors(columns: tuple[Column, ...], of_class: OfClass, example: str) -> list[int]:
    """A column that changes within no recording is a setting or a label, which the chip will not have."""
    parts = [part for parts in of_class.values() for part in parts if len(part)]
    still = np.all([np.ptp(part, axis=0) <= 1e-6 * np.abs(part[0]) for part in parts], axis=0)
    same = still & (np.ptp([part[0] for part in parts], axis=0) == 0)
    for triad in triads([column.name for column in columns]) if columns[0].name else [slice(None)]:
        still[triad] &= ~same[triad] | still[triad].all()  # a dead axis tells nothing
    if still.all():
        still[:] = False
    if still.any() and not columns[0].name:
        raise Error(
            f"Value {still.argmax() + 1} of the rows never changes within a log, such as {example}, so it is "
            "a label or a setting, and no sensor's. Delete that column, or give the logs a header."
        )
    return np.flatnonzero(~still).tolist()


def _check_named(keys: LogKeys, logs: list[Log]) -> None:
    """A misspelt heading would turn off the column that was meant."""
    for key, name, found in (
        ("group_column", keys.group_column, any(log.groups is not None for log in logs)),
        ("label_column", keys.label_column, any(log.labels is not None for log in logs)),
    ):
        if name not in ("", "none") and not found:
            known = {one for log in logs for one in (*log.unused, *(c.name for c in log.columns)) if one}
            raise Error(f"input.{key}: the logs have no column '{name}'. {did_you_mean(name, known)}")
