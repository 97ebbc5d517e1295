"""The sensors' files of one recording as one log."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from pipeline.data.entry import Unreadable
from pipeline.data.rows import delimiter_of, read_rows
from pipeline.inputs.motion.clock import GAP, clock_of
from pipeline.inputs.motion.columns import Column, factor
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.motion.takes import sensor_of

METADATA = "Metadata.csv"  # of Sensor Logger

# Sensor Logger's headings name no unit. These are Android's, and an iPhone's unless it standardises.
_PHONE_UNITS = {
    "Accelerometer": ("m/s2", "-m/s2"),
    "AccelerometerUncalibrated": ("m/s2", "-g"),
    "TotalAcceleration": ("m/s2", "-m/s2"),
    "Gravity": ("m/s2", "-m/s2"),
    **dict.fromkeys(("Gyroscope", "GyroscopeUncalibrated"), ("rad/s", "rad/s")),
    **dict.fromkeys(("Magnetometer", "MagnetometerUncalibrated"), ("uT", "uT")),
}


def in_phones_units(name: str, log: Log, metadata: bytes) -> Log:
    lines = list(io.StringIO(metadata.decode("utf-8-sig", "replace").lower(), newline=""))
    header, row, *_ = [cells for _, cells in read_rows([*lines, "\n"], delimiter_of(lines), Unreadable)]
    facts = dict(zip(header, row, strict=False))
    if facts.get("platform") not in ("ios", "android"):
        return log
    apple = facts["platform"] == "ios" and facts.get("standardisation") != "true"
    unit = _PHONE_UNITS.get(sensor_of(name), ("", ""))[apple]
    turned = ("yaw", "pitch") if apple and sensor_of(name) == "Orientation" else ()
    units = [
        "-rad" if column.key in turned else "rad" if column.key in ("yaw", "pitch") else unit
        for column in log.columns
    ]
    return replace(log, columns=tuple(map(Column, (column.name for column in log.columns), units)))


def joined(logs: Mapping[str, Log]) -> Log:
    """By the files' names, at the times of the first, or of one that is much faster."""
    logs = dict(sorted(logs.items()))
    first = next(iter(logs.values()))
    lead = max(logs.values(), key=lambda log: len(log.values) * (1.5 if log is first else 1))
    if any(log.times is None for log in logs.values()):
        if len({len(log.values) for log in logs.values()}) > 1:
            raise Unreadable(
                "the sensors' files beside it have other lengths, and no time column to join them by"
            )
        values, times = [log.values for log in logs.values()], lead.times
    else:
        times = _steady_times(lead, lead)
        values = [
            log.values if log is lead else _at(times, _steady_times(log, lead), log.values)
            for log in logs.values()
        ]
    columns = [
        Column(f"{sensor_of(name)} {column.name or index + 1}", column.unit)
        for name, log in logs.items()
        for index, column in enumerate(log.columns)
    ]
    notes = [note for log in logs.values() for note in log.notes]

    def marks(of: Callable[[Log], np.ndarray | None]) -> np.ndarray | None:
        """Each row's, from the first log that has them."""
        for log in (lead, *logs.values()):
            if (texts := of(log)) is not None:
                if log is lead or log.times is None or times is None:
                    return texts
                own = np.fmax.accumulate(np.nan_to_num(_steady_times(log, lead), nan=-np.inf))
                return texts[(np.searchsorted(own, times, "right") - 1).clip(0)]
        return None

    return replace(
        lead,
        columns=tuple(columns),
        values=np.hstack(values),
        times=times,
        labels=marks(lambda log: log.labels),
        groups=marks(lambda log: log.groups),
        splits=marks(lambda log: log.splits),
        source=next(filter(None, (log.source for log in (lead, *logs.values()))), ""),
        unused=tuple(dict.fromkeys(name for log in logs.values() for name in log.unused)),
        notes=notes,
    )


def _steady_times(log: Log, lead: Log) -> np.ndarray:
    """In the unit of the lead's."""
    assert log.times is not None
    times, timed = log.times.copy(), np.isfinite(log.times)
    clock = clock_of(times[timed], log.values[timed])
    if clock.restarts.any():
        raise Unreadable(
            "its time begins anew within it, so the sensors' files cannot be joined; cut them there"
        )
    steady = clock.places * clock.step
    times[timed] = steady + np.percentile(times[timed] - steady, 10)
    return times * (factor(log.time.unit, lead.time.unit) or 1)


def _at(moments: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """NaN in a gap, and more than half a step beyond the ends."""
    values, times = values[np.isfinite(times)], times[np.isfinite(times)]
    step = np.median(np.diff(times))
    after = np.searchsorted(times, moments).clip(1, len(times) - 1)
    before, beyond = moments - times[after - 1], times[after] - moments
    lost = (np.minimum(before, beyond) < -step / 2) | (
        (before + beyond > GAP * step) & (np.minimum(before, beyond) > step / 2)
    )
    return np.stack([np.where(lost, np.nan, np.interp(moments, times, one)) for one in values.T], axis=1)
