"""A sensor's log, as a logger, a spreadsheet or Edge Impulse saves it."""

import re
from dataclasses import dataclass, field

import numpy as np

from pipeline.inputs.motion import cells
from pipeline.inputs.motion.columns import Column, column_headed, factor
from pipeline.inputs.signal.edge_impulse import read_payload
from pipeline.inputs.signal.recording import Unreadable

MAX_LOG_BYTES = 128 * 2**20
MAX_CHANNELS = 32

_SHORTEST_GESTURE = 20  # rows


@dataclass(frozen=True)
class Log:
    columns: tuple[Column, ...]
    values: np.ndarray  # (rows, columns), with NaN where a value is missing
    times: np.ndarray | None = None
    tick: float | None = None  # seconds in a unit of `times`, if the log says
    labels: np.ndarray | None = None  # each row's, as text
    breaks: tuple[int, ...] = ()  # rows that do not carry on from the one before
    notes: list[str] = field(default_factory=list)


def read_log(name: str, content: bytes) -> Log:
    if len(content) > MAX_LOG_BYTES:
        raise Unreadable(f"it is larger than {MAX_LOG_BYTES >> 20} MiB; cut it into several files")
    if name.lower().endswith(".json"):
        payload = read_payload(content)
        columns = tuple(Column(name, "" if unit == "N/A" else unit) for name, unit in payload.sensors)
        log = Log(columns, payload.values, np.arange(len(payload.values)), 1 / payload.rate_hz)
    else:
        try:
            log = _from_table(cells.read_table(content.decode("utf-8-sig")))
        except UnicodeDecodeError:
            raise Unreadable("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    if not 0 < len(log.columns) <= MAX_CHANNELS:
        raise Unreadable(
            f"it has {len(log.columns)} columns of values; we take 1 to {MAX_CHANNELS}, with a row a sample"
        )
    return log


def _from_table(table: cells.Table) -> Log:
    columns = list(map(column_headed, table.header))
    roles = {
        index: _role(columns[index], column)
        for index, column in enumerate(table.columns)
        if not all(map(cells.is_missing, column))
    }

    def having(*wanted: str) -> list[int]:
        return [index for index, role in roles.items() if role in wanted]

    mark = cells.decimal_mark(table, having("value", "time"))
    numbers = {index: cells.numbers(table, index, mark) for index in having("value", "time", "clock")}
    if len(having("value")) > 1:
        for index in having("value"):
            role = _role_by_values(numbers[index])
            roles[index] = role if role == "counter" or not columns[index].name else "value"
    for index in having("time"):
        steps = np.diff(numbers[index])
        if columns[index].key == "t" and 4 * np.sum(steps < 0) > np.sum(steps > 0):
            roles[index] = "value"  # a temperature
    if any(table.header) and not table.header[0] and roles.get(0) == "value":
        roles[0] = "counter"  # pandas' index
    if not any(table.header) and len(having("text")) == 1:
        roles[having("text")[0]] = "label"
    notes = table.notes + [
        f"column {columns[index].name or index + 1} holds no numbers" for index in having("text")
    ]
    # Of `state` and `label`, the second is meant.
    labels = sorted(having("label"), key=lambda index: not re.search("label|class", columns[index].key))
    notes += [
        f"column {columns[index].name}, as {columns[labels[0]].name} has the labels" for index in labels[1:]
    ]

    ticks = {index: factor(columns[index].unit, "s") for index in having("time")}
    ticks |= dict.fromkeys(having("clock"), 1.0)
    # Of several clocks, one whose unit is known, and then the finest.
    time = max(ticks, key=lambda index: (bool(ticks[index]), len(np.unique(numbers[index]))), default=None)
    breaks = {*table.after_header, *(_gestures(table) if time is None else ())}
    for index in having("source"):
        source = np.array(table.columns[index])
        breaks.update(np.flatnonzero(source[1:] != source[:-1]) + 1)
    values = np.array([numbers[index] for index in having("value")]).T
    return Log(
        tuple(columns[index] for index in having("value")),
        values,
        None if time is None else numbers[time],
        None if time is None else ticks[time],
        np.array(table.columns[labels[0]]) if labels else None,
        tuple(sorted(breaks)),
        notes,
    )


def _role(column: Column, written: tuple[str, ...]) -> str:
    sample = [cell for cell in written[:: len(written) // 50 + 1] if not cells.is_missing(cell)]
    if column.role in ("label", "source", "counter"):
        return column.role
    if sample and all(map(cells.is_dotted_date, sample)):
        return "date"
    if 2 * sum(map(cells.is_quantity, sample)) >= len(sample):
        return column.role
    return "clock" if all(map(cells.is_clock, sample)) else "date" if column.role == "time" else "text"


def _role_by_values(values: np.ndarray) -> str:
    """No sensor's values rise as steadily as a clock's or a counter's."""
    steps = np.diff(values)
    if len(steps) < 8 or not (np.mean(steps >= 0) > 0.97 and np.mean(steps > 0) > 0.7):
        return "value"
    return "counter" if np.mean(steps == 1) > 0.97 and values[0] < 1e9 else "time"


def _gestures(table: cells.Table) -> range:
    """Arduino's sketch ends its gestures, all of one length, with empty lines. Others mean nothing."""
    empty, rows = set(table.after_empty) - {0}, len(table.lines)
    for length in sorted(empty):
        starts = range(length, rows, length)
        if length >= _SHORTEST_GESTURE and len(empty) / 3 <= len(starts) >= 2 and empty.issuperset(starts):
            return starts
    return range(0)
