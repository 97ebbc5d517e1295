"""A listing's logs as recordings of the plan's format."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from pipeline.data.entry import Entry
from pipeline.data.listing import Listing, read_files
from pipeline.inputs.motion.columns import Column
from pipeline.inputs.motion.logs import Log, read_log
from pipeline.inputs.motion.matching import matched
from pipeline.inputs.motion.recognizing import is_one_sensor
from pipeline.inputs.motion.timing import in_gaps, stretches
from pipeline.inputs.signal.recording import Recording, Unreadable, content_of
from pipeline.runs.signal_format import SignalFormat

_CLIPPED = 0.02  # the share of an axis' values that equal its extreme


def recording_name(name: str) -> str:
    return posixpath.dirname(name) + "/" if is_one_sensor(name) else name


def read_logs(listing: Listing) -> Iterator[tuple[list[Entry], Log | Unreadable]]:
    """Each recording once, with an entry for each of its labels."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        entries[recording_name(entry.name)].append(entry)
    waiting: dict[str, dict[str, bytes | OSError]] = defaultdict(dict)
    for entry, content in read_files(
        replace(listing, entries=list({e.name: e for e in listing.entries}.values()))
    ):
        name = recording_name(entry.name)
        waiting[name][entry.name] = content
        if waiting[name].keys() == {one.name for one in entries[name]}:
            own = [one for one in entries[name] if one.name == entries[name][0].name]
            try:
                yield own, joined(waiting.pop(name))
            except Unreadable as error:
                yield own, error


def joined(files: Mapping[str, bytes | OSError]) -> Log:
    """The files of one recording, at the times of the first."""
    logs = {name: read_log(name, content_of(files[name])) for name in sorted(files)}
    first, *others = logs.values()
    if not others:
        return first
    columns, values = [], []
    for name, log in logs.items():
        if first.times is None or log.times is None:
            raise Unreadable("the sensors' files beside it cannot be joined without a time column")
        sensor, order = posixpath.basename(name).partition(".")[0], np.argsort(log.times)
        columns += [Column(f"{sensor} {column.name}", column.unit) for column in log.columns]
        times = log.times[order]
        lost = in_gaps(times, first.times)
        values += [np.where(lost, np.nan, np.interp(first.times, times, one[order])) for one in log.values.T]
    return replace(first, columns=tuple(columns), values=np.stack(values, axis=1))


def recording_of(log: Log, signal: SignalFormat) -> Recording:
    wanted = [Column(channel.name, channel.unit) for channel in signal.channels]
    findings, notes = {}, list(log.notes)
    if any(column.unit for column in wanted) and not any(column.unit for column in log.columns):
        findings["units"] = ""
    log = matched(log, wanted)
    parts, gaps = stretches(log, signal.rate_hz)
    if not any(len(part.samples) for part in parts):
        raise Unreadable(f"it has no stretch as long as one sample at {signal.rate_hz:g} Hz")
    if gaps:
        findings["gaps"] = f"{gaps:,}"
    if lost := np.sum(~np.isfinite(log.values).all(axis=1)):
        notes.append(f"{lost:,} rows lack a value")
    if unlabelled := sum(len(part.samples) for part in parts if part.label == ""):
        notes.append(f"{unlabelled / signal.rate_hz:.3g} s have no label")
    if notes:
        findings["skipped"] = "; ".join(notes)

    values = np.abs(np.concatenate([part.samples for part in parts]))
    names = np.array([column.name or f"column {index + 1}" for index, column in enumerate(wanted)])
    if (constant := np.ptp(values, axis=0) == 0).all():
        findings["silent"] = "no value changes"
    elif constant.any():
        findings["constant"] = ", ".join(names[constant])
    # A sensor at rest takes few values, its extreme often.
    at_limit = (np.sum(values == values.max(axis=0), axis=0) > max(4, _CLIPPED * len(values))).nonzero()[0]
    if clipped := [index for index in at_limit if len(np.unique(values[:, index])) > 64]:
        findings["clipped"] = ", ".join(names[clipped])
    return Recording(parts, findings)
