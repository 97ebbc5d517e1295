"""A listing's logs as recordings of the plan's format."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.data.entry import Entry, Unreadable
from pipeline.data.findings import Cause
from pipeline.data.listing import Listing, content_of, open_source, read_files
from pipeline.inputs.motion.columns import Column
from pipeline.inputs.motion.joining import METADATA, in_phones_units, joined
from pipeline.inputs.motion.logs import Log, read_log
from pipeline.inputs.motion.matching import Magnitudes, matched, refuse_other_units
from pipeline.inputs.motion.takes import sensor_of, take_folders, take_of
from pipeline.inputs.motion.timing import MOST_LOST, Cut, stretches
from pipeline.inputs.signal.recording import Recording
from pipeline.inputs.signal.windows import SHORTEST
from pipeline.runs.signal_format import LogKeys, SignalFormat

_CLIPPED = 0.02  # the share of an axis' values that equal its extreme


def read_recordings(
    listing: Listing, signal: SignalFormat
) -> Iterator[tuple[list[Entry], Recording | Unreadable]]:
    """After the last, it refuses those that seem to be in other units than the rest."""
    sizes = Magnitudes(_columns(signal), len(listing.classes) == 1)
    takes = take_folders(listing.entries, listing.renaming)
    for entries, log in read_logs(listing, signal.log_keys, _columns(signal)):
        try:
            if isinstance(log, Unreadable):
                raise log
            recording = recording_of(log, signal)
        except Unreadable as error:
            yield entries, error
            continue
        sizes.add(entries, log, recording.stretches)
        take = takes.get(entries[0].name, "")
        parts = [part._replace(group=part.group or take) for part in recording.stretches]
        if (
            len({part.label for part in parts} - {""}) == 1
        ):  # its folder may have a better name for that class
            parts = [part._replace(label=None) if part.label else part for part in parts]
        yield entries, replace(recording, stretches=parts)
    sizes.refuse_unlike(listing.path)


def read_recording(file: Path, signal: SignalFormat, with_labels: bool = False) -> Recording:
    """With the other sensors' files of its take, if the model needs them."""

    def read(files: list[Path]) -> Log:
        metadata = file.with_name(METADATA)
        contents = {one.name: one.read_bytes() for one in files}
        log = _read_take(
            contents, metadata.read_bytes() if metadata.is_file() else b"", signal.log_keys, _columns(signal)
        )
        # A device is not told where these change.
        return replace(log, labels=log.labels if with_labels else None, groups=None, splits=None)

    of_several = sensor_of(file.name) and all(
        sensor_of(one.name.rpartition(" ")[0]) for one in signal.channels
    )
    take = (
        [one for one in file.parent.iterdir() if take_of(one.name) == take_of(file.name)]
        if of_several
        else []
    )
    recording = recording_of(read(take or [file]), signal, for_windows=not with_labels)
    if Cause.units in recording.findings:
        refuse_other_units(recording.stretches, signal.channels)
    return recording


def read_logs(
    listing: Listing, keys: LogKeys, wanted: Sequence[Column] = ()
) -> Iterator[tuple[list[Entry], Log | Unreadable]]:
    """Each recording once, with an entry for each of its labels."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        entries[take_of(entry.name)].append(entry)
    metadata = _metadata(listing)
    waiting: dict[str, dict[str, bytes | OSError]] = defaultdict(dict)
    files = list({entry.name: entry for entry in listing.entries}.values())
    for entry, content in read_files(replace(listing, entries=files)):
        take = take_of(entry.name)
        waiting[take][entry.name] = content
        if waiting[take].keys() == {one.name for one in entries[take]}:
            own = [one for one in entries[take] if one.name == entries[take][0].name]
            try:
                yield (
                    own,
                    _read_take(waiting.pop(take), metadata.get(posixpath.dirname(take), b""), keys, wanted),
                )
            except Unreadable as error:
                yield own, error


def recording_of(log: Log, signal: SignalFormat, for_windows: bool = True) -> Recording:
    wanted = _columns(signal)
    findings, notes = {}, list(log.notes)
    if any(column.unit for column in wanted) and not any(column.unit for column in log.columns):
        findings[Cause.units] = ""
    log = matched(log, wanted)
    cut = stretches(log, signal.rate_hz)
    lengths = np.array([len(part.samples) for part in cut.stretches])
    if not lengths.any():
        raise Unreadable(f"it has no stretch as long as one sample at {signal.rate_hz:g} Hz")
    if cut.gaps and for_windows:
        findings[Cause.gaps] = f"{cut.gaps:,}"
        if (scraps := lengths[lengths < SHORTEST * signal.window].sum() / lengths.sum()) > MOST_LOST:
            raise Unreadable(
                f"its {cut.gaps:,} gaps leave {scraps:.0%} of its rows in parts too short for a window; "
                "shorten input.window_ms, or if no row was lost, set input.time_column=none and input.rate_hz"
            )
    whole = np.isfinite(log.values).all(axis=1) & (log.times is None or np.isfinite(log.times))
    if lost := np.sum(~whole):
        notes.append(f"{lost:,} rows lack a value")
    if unlabelled := sum(len(part.samples) for part in cut.stretches if part.label == ""):
        notes.append(f"{unlabelled / signal.rate_hz:.3g} s have no label")
    if notes:
        findings[Cause.skipped] = "; ".join(notes)
    findings |= _faults(np.abs(np.concatenate([part.samples for part in cut.stretches])), wanted)
    return Recording(cut.stretches, findings, _reading(log, cut, signal))


def _columns(signal: SignalFormat) -> list[Column]:
    return [Column.of(channel.name, channel.unit) for channel in signal.channels]


def _read_take(
    files: Mapping[str, bytes | OSError], metadata: bytes, keys: LogKeys, wanted: Sequence[Column]
) -> Log:
    needed = [
        name for name in files if any(one.key.startswith(Column(sensor_of(name)).key) for one in wanted)
    ]
    logs = {}
    for name in needed or files:
        try:
            log = read_log(name, content_of(files[name]), keys, wanted)
        except Unreadable as error:
            raise Unreadable(f"in {posixpath.basename(name)}, {error}") if len(files) > 1 else error from None
        logs[name] = in_phones_units(name, log, metadata) if metadata else log
    return joined(logs) if len(files) > 1 else logs[name]


def _metadata(listing: Listing) -> dict[str, bytes]:
    """Sensor Logger's, by folder."""
    found = {}
    if folders := {posixpath.dirname(entry.name) for entry in listing.entries if sensor_of(entry.name)}:
        with closing(open_source(listing.path)) as source:
            beside = [Entry(posixpath.join(folder, METADATA), "", None) for folder in sorted(folders)]
            for entry in source.in_reading_order([entry for entry in beside if source.has(entry.name)]):
                with suppress(OSError):  # its logs then name no units, and are held to the others' size
                    found[posixpath.dirname(entry.name)] = source.read(entry.name)
    return found


def _faults(sizes: np.ndarray, columns: Sequence[Column]) -> dict[Cause, str]:
    """Of the sensor itself."""
    names = np.array([column.name or f"column {index + 1}" for index, column in enumerate(columns)])
    faults = {}
    if (constant := np.ptp(sizes, axis=0) == 0).all():
        faults[Cause.silent] = "no value changes"
    elif constant.any():
        faults[Cause.constant] = ", ".join(names[constant])
    # A sensor at rest takes few values, its extreme often.
    at_limit = (np.sum(sizes == sizes.max(axis=0), axis=0) > max(4, _CLIPPED * len(sizes))).nonzero()[0]
    if clipped := [index for index in at_limit if len(np.unique(sizes[:, index])) > 64]:
        faults[Cause.clipped] = ", ".join(names[clipped])
    return faults


def _reading(log: Log, cut: Cut, signal: SignalFormat) -> dict[str, str]:
    own_hz, rate_hz = cut.timing.rate_hz or signal.rate_hz, signal.rate_hz
    resampled = f", resampled from {own_hz:.3g} Hz" if abs(own_hz / rate_hz - 1) > 0.02 else ""
    channels = ", ".join(f"{name} [{unit}]" if unit else name for name, unit in log.columns if name)
    time = f"column {log.time.name}, in {cut.timing.unit}" if cut.timing.unit else "no column"
    reading = {
        "Time": f"{time} (input.time_column, input.time_unit)",
        "Rate": f"{rate_hz:g} Hz{resampled} (input.rate_hz)",
        "Channels": f"{channels} (input.columns)" if channels else f"{len(log.columns)}, by their place",
        "Groups": log.source and f"column {log.source} (input.group_column)",
        "Left out": ", ".join(log.unused)
        and f"column{'s' * (len(log.unused) > 1)} {', '.join(log.unused)} (input.columns)",
    }
    return {title: text for title, text in reading.items() if text}
