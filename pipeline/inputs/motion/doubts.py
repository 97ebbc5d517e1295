"""Columns that show a log to be something else than one sensor's values, oldest first."""

import re

import numpy as np

from pipeline.data.entry import Unreadable, few
from pipeline.data.rows import escaped
from pipeline.inputs.motion.columns import Column, Role
from pipeline.inputs.motion.numbers import without_clock
from pipeline.inputs.motion.roles import flickers

_SENSORS_ID = re.compile(r"(sensor|imu|node|channel|source|src)(id|no|number|type)?|id|type")
_BESIDE_TEXT = re.compile(r"[\s:=>\[(]([-+]?\d+\.?\d*)$|^([-+]?\d+\.?\d*)[\])]")
_LOOKED_AT = 1000  # rows


def refuse_interleaved(name: str, column: Column, role: Role, cells: np.ndarray) -> None:
    names_a_source = role in ("text", "label") or column.role == "source" or _SENSORS_ID.fullmatch(column.key)
    kinds = set(cells[:_LOOKED_AT]) - {""} if names_a_source else set()
    if len(cells) > 16 and len(kinds) in (2, 3, 4) and flickers(cells):
        raise Unreadable(
            f"its rows take turns between {few(map(ascii, sorted(kinds)))} in column {name}; "
            "put each sensor's rows in a file of its own, or delete that column"
        )


def refuse_hidden_values(name: str, column: Column, role: Role, cells: np.ndarray) -> None:
    """A logger's prefix would take the first axis with it. Text under a heading of its own is no axis."""
    if role not in ("text", "label", "clock") or (column.name and not column.key.endswith(("x", "y", "z"))):
        return
    matches = (_BESIDE_TEXT.search(without_clock(cell)) for cell in cells[:_LOOKED_AT])
    steps = np.diff([float(match[1] or match[2]) for match in matches if match])
    if min(np.sum(steps > 0), np.sum(steps < 0)) > max(2, len(cells[:_LOOKED_AT]) / 20):
        raise Unreadable(
            f"its column {name} has a value among other text, as in '{escaped(cells[len(cells) // 2]):.40}'; "
            "remove that text, or part it from the value by a comma"
        )


def refuse_falling(column: Column, values: np.ndarray) -> None:
    if column.role == "time" and np.mean(np.diff(values) < 0) > 0.9:
        raise Unreadable(
            f"its column {column.name} falls, so its newest row seems to be the first; sort the rows by it, "
            "or if it is no clock, set input.time_column=none"
        )
