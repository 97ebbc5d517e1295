"""A sensor's log, as a logger, a spreadsheet or Edge Impulse saves it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.data.entry import Unreadable, few
from pipeline.data.rows import escaped
from pipeline.data.tables import GROUPS
from pipeline.inputs.motion.clock import in_order
from pipeline.inputs.motion.columns import Column, Role, column_headed, factor
from pipeline.inputs.motion.doubts import refuse_falling, refuse_hidden_values, refuse_interleaved
from pipeline.inputs.motion.numbers import decimal_mark, numbers, without_error_codes
from pipeline.inputs.motion.roles import is_label, place_of, role_by_numbers, role_by_text
from pipeline.inputs.motion.table import Table, read_table
from pipeline.inputs.signal.edge_impulse import read_payload
from pipeline.runs.signal_format import LogKeys

MAX_LOG_BYTES = 128 * 2**20
MAX_CHANNELS = 32

_SHORTEST_GESTURE = 20  # rows
_NO_COLUMN, _NO_KEYS = Column(""), LogKeys()
_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Log:
    columns: tuple[Column, ...]
    values: np.ndarray  # (rows, columns), with NaN where a value is missing
    times: np.ndarray | None = None
    time: Column = _NO_COLUMN  # that they come from, with their unit if the log or a setting says it
    # Each row's, as text:
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None  # the person or the machine
    splits: np.ndarray | None = None
    breaks: tuple[int, ...] = ()  # rows that do not carry on from the one before
    source: str = ""  # the heading of the groups
    unused: tuple[str, ...] = ()  # the other columns
    notes: list[str] = field(default_factory=list)


def read_log(name: str, content: bytes, keys: LogKeys = _NO_KEYS, wanted: Sequence[Column] = ()) -> Log:
    """A column of numbers that is `wanted` is a channel, whatever else it looks like."""
    if len(content) > MAX_LOG_BYTES:
        raise Unreadable(f"it is larger than {MAX_LOG_BYTES >> 20} MiB; cut it into several files")
    if name.lower().endswith(".json"):
        payload = read_payload(content)
        columns = tuple(Column.of(name, "" if unit == "N/A" else unit) for name, unit in payload.sensors)
        times = np.arange(len(payload.values)) * 1000 / payload.rate_hz
        log = Log(columns, payload.values, times, Column("interval_ms", "ms"))
    else:
        table = read_table(content)
        log = _from_lines(table, keys) if keys.axes else _from_rows(table, keys, wanted)
    if not log.values.size:
        raise Unreadable("it has no column of a sensor's values; input.columns names them")
    return log


def roles_of(table: Table, keys: LogKeys) -> tuple[list[Column], list[Role]]:
    """By the headings, the look of the cells and the settings. One column at most has the labels."""
    columns = list(map(column_headed, table.header))
    roles = [role_by_text(column, cells) for column, cells in zip(columns, table.cells.T, strict=True)]
    if not any(table.header) and roles.count("text") == 1:
        roles[roles.index("text")] = "label"
    if any(table.header) and not table.header[0] and roles[0] == "value":
        roles[0] = "other"  # pandas' index
    labels = sorted(
        _having(roles, "label"),
        key=lambda i: (not re.search("label|class", columns[i].key), not is_label(columns[i])),
    )
    for index in labels[1:]:
        roles[index] = "other"
    for role, name in (("label", keys.label_column), ("source", keys.group_column)):
        if name:
            roles = ["other" if one == role else one for one in roles]
            if (place := place_of(name, columns)) is not None:
                roles[place] = "label" if role == "label" else "source"
    return columns, roles


def _from_rows(table: Table, keys: LogKeys, wanted: Sequence[Column]) -> Log:
    if len(table.header) > MAX_CHANNELS + 2 and not any(table.header):
        count = np.count_nonzero(table.cells[0])
        raise Unreadable(
            f"its lines have {count} numbers, and no header; if each is a whole signal, as for "
            "NanoEdge AI Studio, give its axes and its rate, as in input.axes=3 input.rate_hz=100"
        )
    columns, roles = roles_of(table, keys)
    parsed = _parsed(table, columns, roles, keys, wanted)
    for index, (column, role) in enumerate(zip(columns, roles, strict=True)):
        name, cells = column.name or str(index + 1), table.cells[:, index]
        refuse_hidden_values(name, column, role, cells)
        refuse_interleaved(name, column, role, cells)

    time = _time(columns, roles, parsed, keys.time_column)
    if time is None and not keys.time_column and len(table.lines) > 2:
        for index in parsed:
            refuse_falling(columns[index], parsed[index])
    channels = [index for index in _having(roles, "value") if index != time]
    values = np.empty((len(table.lines), len(channels)))
    for place, index in enumerate(channels):
        values[:, place] = without_error_codes(parsed[index])
    # A radio may deliver a packet's rows in any order. The device's own count has the right one.
    orders = (in_order(parsed[index], values) for index in _having(roles, "time", "counter", "clock"))
    rows = next((order for order in orders if order is not None), slice(None))
    times = None if time is None else parsed[time]
    if times is not None and (np.diff(times) < 0).any():  # stamps of arrival are in order as they are
        times = times[rows]

    def text_of(indexes: list[int]) -> np.ndarray | None:
        return table.cells[rows, indexes[0]].copy() if indexes else None

    sources = sorted(_having(roles, "source"), key=lambda index: _rank(columns[index]))
    for index in sources:  # a sheet may name a person only in their first row
        named = np.where(table.cells[:, index] != "", np.arange(len(table.lines)), 0)
        table.cells[:, index] = table.cells[np.maximum.accumulate(named), index]
    breaks = {*table.after_header, *(_gestures(table) if time is None else ())}
    for index in sources:
        breaks.update((np.flatnonzero(table.cells[1:, index] != table.cells[:-1, index]) + 1).tolist())
    used = {time, *channels, *sources[:1], *_having(roles, "label", "split")}
    names = [escaped(heading) or str(index + 1) for index, heading in enumerate(table.header)]
    return Log(
        tuple(columns[index] for index in channels),
        values[rows],
        times,
        _NO_COLUMN if time is None else Column(names[time], _time_unit(columns[time], roles[time], keys)),
        text_of(_having(roles, "label")),
        text_of(sources),
        text_of(_having(roles, "split")),
        tuple(sorted(breaks)),
        names[sources[0]] if sources else "",
        tuple(
            name for i, name in enumerate(names) if i not in used and (roles[i] != "empty" or columns[i].name)
        ),
        table.notes,
    )


def _parsed(
    table: Table, columns: list[Column], roles: list[Role], keys: LogKeys, wanted: Sequence[Column]
) -> dict[int, np.ndarray]:
    """The columns of numbers. It corrects their `roles` by what they hold."""
    forced = [index for index, column in enumerate(columns) if any(map(column.could_be, wanted))]
    for index in forced:
        roles[index] = "value"
    sensors, clocks = _having(roles, "value"), _having(roles, "time", "counter")
    cells = {index: table.cells[:, index] for index in _having(roles, "value", "time", "counter", "clock")}
    mark = _MARKS.get(keys.decimal_mark) or decimal_mark(
        [cells[index] for index in sensors], [cells[index] for index in clocks], table.delimiter
    )
    parsed = {index: numbers(column, table.lines, mark) for index, column in cells.items()}
    for index in {*sensors, *clocks}.difference(forced):
        roles[index] = role_by_numbers(columns[index], parsed[index], alone=len(sensors + clocks) == 1)
    return parsed


def _from_lines(table: Table, keys: LogKeys) -> Log:
    """Each line is a signal of its own: x, y, z, x, y, z and so on."""
    cells = table.cells[:, (table.cells != "").any(axis=0)]
    length, spare = divmod(cells.shape[1], keys.axes)
    if spare:
        raise Unreadable(
            f"its lines have {cells.shape[1]} numbers, which input.axes={keys.axes} does not divide"
        )
    mark = _MARKS.get(keys.decimal_mark) or decimal_mark([cells.ravel()], [], table.delimiter)
    values = numbers(cells.ravel(), np.repeat(table.lines, cells.shape[1]), mark).reshape(-1, keys.axes)
    breaks = tuple(range(length, len(values) + 1, length))
    return Log((Column(""),) * keys.axes, values, breaks=breaks, notes=table.notes)


def _having(roles: list[Role], *wanted: Role) -> list[int]:
    return [index for index, role in enumerate(roles) if role in wanted]


def _time(columns: list[Column], roles: list[Role], parsed: dict[int, np.ndarray], named: str) -> int | None:
    """Of several clocks, one whose unit is known, then one that is headed as such, and then the finest."""
    if named == "none":
        return None
    if named:
        if (index := place_of(named, columns)) not in parsed:
            names = few((column.name for column in columns if column.name), 12) or "no header"
            raise Unreadable(f"it has no column of times that input.time_column={named} names, but {names}")
        return index

    def merit(index: int) -> tuple[bool, bool, int, bool]:
        clock = roles[index] == "clock"
        known = clock or bool(factor(columns[index].unit, "s"))
        return (
            known,
            clock or columns[index].role == "time",
            int(np.count_nonzero(np.diff(parsed[index]))),
            not clock,
        )

    return max(_having(roles, "time", "clock"), key=merit, default=None)


def _time_unit(column: Column, role: Role, keys: LogKeys) -> str:
    if role == "clock":
        return "s"
    # Once a column is known to be of time, any word of its heading may be the unit: Time/min, elapsedMinutes.
    words = [column.unit, *reversed(re.findall(r"[A-Z]?[a-zµ]+|[A-Z]+", column.name))]
    known = next((word for word in words if factor(word, "s")), "")
    return known if known and keys.time_unit == "ticks" else keys.time_unit or known or column.unit


def _rank(column: Column) -> int:
    return next((rank for rank, name in enumerate(GROUPS) if re.fullmatch(name, column.key)), 0)


def _gestures(table: Table) -> range:
    """Arduino's sketch ends its gestures, all of one length, with empty lines. Others mean nothing."""
    empty, rows = set(table.after_empty) - {0}, len(table.lines)
    for length in sorted(empty):
        starts = range(length, rows, length)
        if length >= _SHORTEST_GESTURE and len(empty) / 3 <= len(starts) >= 2 and empty.issuperset(starts):
            return starts
    return range(0)
