"""One log's columns in the order and the units of the whole data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pipeline.data.entry import few
from pipeline.inputs.motion.columns import Column, factor
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.signal.recording import Unreadable


def usual_columns(logs: Sequence[Log]) -> tuple[Column, ...]:
    """Those of most logs that have a header, each in the unit that most of them name."""
    headed = [log.columns for log in logs if log.columns[0].name] or [log.columns for log in logs]
    usual = Counter(headed).most_common(1)[0][0]
    units = Counter((column.key, column.unit) for columns in headed for column in columns if column.unit)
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
    return replace(log, columns=tuple(wanted), values=log.values[:, places] * factors)
