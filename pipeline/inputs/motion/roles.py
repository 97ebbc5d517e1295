"""What each column of a log is for. A heading only suggests that; the column's values must agree."""

import re
from collections.abc import Sequence

import numpy as np

from pipeline.data.entry import split_named
from pipeline.inputs.motion.columns import Column, Role, column_headed, factor
from pipeline.inputs.motion.numbers import is_clock, is_dotted_date, is_missing, is_quantity

SHORTEST_RUN = 4  # rows of one label, on average

_PLAINLY_TIME = re.compile(r"time|timestamp|zeit|zeitstempel")
_PLAINLY_LABEL = re.compile(r".*label.*|(class|activity|gesture)(name|id)?")


def role_by_text(column: Column, cells: np.ndarray) -> Role:
    """Columns of numbers are told apart further by `role_by_numbers`."""
    sample = [cell for cell in cells[:: len(cells) // 20 + 1] if not is_missing(cell)]
    sample = sample or [cell for cell in set(cells) if not is_missing(cell)]
    if not sample:
        return "empty"
    numeric = 2 * sum(map(is_quantity, sample)) >= len(sample)
    if all(map(split_named, sample)) and not _PLAINLY_LABEL.fullmatch(column.key):
        return "split"
    # A `target` or a `movement` that changes from row to row is a measurement.
    if column.role in ("label", "source") and numeric and not is_label(column) and flickers(cells):
        return "value"
    if column.role in ("label", "source", "other"):
        return column.role
    if all(map(is_dotted_date, sample)):
        return "other"
    if numeric:
        return column.role
    return (
        "clock"
        if 2 * sum(map(is_clock, sample)) > len(sample)
        else "text"
        if column.role == "value"
        else "other"
    )


def role_by_numbers(column: Column, values: np.ndarray, alone: bool) -> Role:
    """A counter or a clock rises, and one whose heading does not say so rises as no sensor's values do."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if _PLAINLY_TIME.fullmatch(column.key):
        return "time"
    if column.role in ("time", "counter") and (_rises(steps) or _rises(values[8:] - values[:-8])):
        return column.role
    if alone or np.sum(steps > 0) < max(8, 30 * np.sum(steps < 0)):
        return "value"
    if np.mean(steps == 1) > 0.97 and values[0] < 1e9:
        return "counter"
    lag = max(1, min(64, len(values) // 4))
    slower, faster = np.percentile(values[lag:] - values[:-lag], [25, 75])
    return "time" if not column.name or factor(column.unit, "s") or faster < 1.05 * slower else "value"


def is_label(column: Column) -> bool:
    """As against `state` or `target`, which may be."""
    return bool(_PLAINLY_LABEL.fullmatch(column.key))


def flickers(cells: np.ndarray) -> bool:
    return bool(np.sum(cells[1:] != cells[:-1]) * SHORTEST_RUN > len(cells))


def place_of(name: str, columns: Sequence[Column]) -> int | None:
    """Of the column that a setting names, by its heading or its number."""
    keys = [column.key for column in columns]
    if (key := column_headed(name).key) in keys:
        return keys.index(key)
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(keys) else None


def _rises(steps: np.ndarray) -> bool:
    return bool(4 * np.sum(steps < 0) < np.sum(steps > 0))
