"""Each log's columns in the order and the units of the whole data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.data.entry import Entry, Unreadable, few
from pipeline.inputs.motion.columns import Column, factor
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.signal.recording import Stretch
from pipeline.runs.signal_format import Channel, triads
from stm32_export.errors import Error

_UNLIKE, _FAR_UNLIKE = np.log(5), np.log(300)  # g and m/s² are 9.8 apart, and g and mg 1,000


def usual_columns(logs: Sequence[Log]) -> tuple[Column, ...]:
    """Those of most logs that have a header, each in the unit that most of them name."""
    headed = [log.columns for log in logs if log.columns[0].name] or [log.columns for log in logs]
    usual = Counter(headed).most_common(1)[0][0]
    units = Counter(
        (column.key, column.unit.removeprefix("-")) for columns in headed for column in columns if column.unit
    )
    commonest = dict(pair for pair, _ in reversed(units.most_common()))
    return tuple(Column(column.name, commonest.get(column.key, "")) for column in usual)


def matched(log: Log, wanted: Sequence[Column]) -> Log:
    """By name. With no names on one side, or the same on both, by position."""
    keys, wanted_keys = [column.key for column in log.columns], [column.key for column in wanted]
    if keys == wanted_keys or not any(keys) or not any(wanted_keys):
        if len(keys) != len(wanted):
            raise Unreadable(
                f"it has {len(keys)} columns of values and not {len(wanted)}, with no header to go by"
            )
        places = list(range(len(keys)))
    elif lacking := [column.name for column in wanted if keys.count(column.key) != 1]:
        names = few((column.name for column in log.columns), 12)
        raise Unreadable(f"it needs one column each of {few(lacking, 12)}, and has {names}")
    else:
        places = [keys.index(key) for key in wanted_keys]

    factors = []
    for place, column in zip(places, wanted, strict=True):
        unit = log.columns[place].unit
        factors.append(factor(unit, column.unit) if unit and column.unit else 1)
        if factors[-1] is None:
            raise Unreadable(f"its {column.name} is in {unit}, which we cannot convert to {column.unit}")
    unused = (*log.unused, *(column.name for place, column in enumerate(log.columns) if place not in places))
    return replace(log, columns=tuple(wanted), values=log.values[:, places] * factors, unused=unused)


def refuse_other_units(parts: list[Stretch], channels: Sequence[Channel]) -> None:
    """The values of a log that names none may not lie far over the model's range, nor far under gravity."""
    samples = np.concatenate([part.samples for part in parts])
    for axes in triads([channel.name for channel in channels]):
        size, first = np.median(np.linalg.norm(samples[:, axes], axis=1)), channels[axes[0]]
        centre = np.linalg.norm([channels[axis].centre for axis in axes])
        if size > 3 * (centre + first.span) or (centre > first.span / 8 and size < centre / 5):
            raise Unreadable(
                f"it names no units, and its values of about {size:,.4g} are unlike the model's; "
                f"name the unit in its header, as in {first.name}[{first.unit}]"
            )


class Magnitudes:
    """How large each sensor's values are in each log, which shows one that is in other units."""

    def __init__(self, columns: Sequence[Column], one_class: bool) -> None:
        """With `one_class`, a label covers every state, so only gravity is alike in its logs."""
        self._columns, self._one_class = columns, one_class
        self._steady: list[list[bool]] = []  # whether a sensor's mean is most of its size
        self._sensors = triads([column.name for column in columns]) or [
            [index] for index in range(len(columns))
        ]
        self._logs: list[
            tuple[str, str, bool, list[float]]
        ] = []  # name, class, whether it names units, sizes

    def add(self, entries: list[Entry], log: Log, parts: list[Stretch]) -> None:
        samples = np.concatenate([part.samples for part in parts])
        sizes = [float(np.median(np.linalg.norm(samples[:, axes], axis=1))) for axes in self._sensors]
        means = [np.linalg.norm(samples[:, axes].mean(axis=0)) for axes in self._sensors]
        self._steady.append([bool(mean > size / 2) for mean, size in zip(means, sizes, strict=True)])
        labels = " ".join(entry.label for entry in entries)
        self._logs.append((entries[0].name, labels, any(column.unit for column in log.columns), sizes))

    def refuse_unlike(self, path: Path) -> None:
        if not self._logs:
            return
        names, labels, named, sizes = map(np.array, zip(*self._logs, strict=True))
        for axes, size, steady in zip(self._sensors, sizes.T, np.transpose(self._steady), strict=True):
            live = size > 0
            logs, unlike = np.log(np.where(live, size, 1)), np.zeros(len(size), bool)
            if len(known := logs[named & live]):
                unlike = ~named & ((logs < known.min() - _UNLIKE) | (logs > known.max() + _UNLIKE))
            comparable = len(axes) == 3 and (steady.all() or not self._one_class)
            for label in set(labels) - {""} if comparable else ():
                if (peers := (labels == label) & live).sum() >= 3:
                    off = np.abs(logs - np.median(logs[peers]))
                    most = np.clip(20 * np.median(off[peers]), _UNLIKE, _FAR_UNLIKE)
                    unlike |= peers & (off > np.where(named, _FAR_UNLIKE, most))
            if (unlike := unlike & live).any():
                own, others = np.median(size[unlike]), np.median(size[~unlike])
                name, unit = self._columns[axes[0]]
                raise Error(
                    f"The values of {few(names[unlike], 3)} in {path} seem to be in another unit: they are "
                    f"about {own:,.4g}, and the other logs' about {others:,.4g}. "
                    f"Name the unit in each header, as in {name or 'x'}[{unit or 'mg'}], or convert them."
                )
