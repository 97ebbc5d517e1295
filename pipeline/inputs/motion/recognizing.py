"""Tells a log from a table of labels, and Edge Impulse's sound from its motion."""

import io
import posixpath
import re
from collections.abc import Set
from itertools import islice

import numpy as np

from pipeline.inputs.kinds import KINDS
from pipeline.inputs.motion.cells import HEAD_LINES, is_number, read_table
from pipeline.inputs.motion.columns import column_headed
from pipeline.inputs.motion.logs import read_log
from pipeline.inputs.signal.recording import Unreadable

# Sensor Logger saves a recording as a folder, with a file for each sensor.
_SENSORS = ("accelerometer", "gyroscope", "magnetometer", "gravity", "totalacceleration", "orientation")
_SENSOR_FILES = {f"{sensor}{raw}.csv" for sensor in _SENSORS for raw in ("", "uncalibrated")}
_BESIDE_SENSORS = ("metadata.csv", "annotation.csv")
_FILE_HEADING = re.compile(
    r"(image|img|photo|picture|audio|clip|slice)?[ _]?(file|path|fname).*|image.*|img.*"
)
_SHORTEST_RUN = 4  # rows of one label, on average


def is_one_sensor(name: str) -> bool:
    return posixpath.basename(name).lower() in _SENSOR_FILES


def is_sound(content: bytes) -> bool | None:
    """Of JSON. None if it is no recording of Edge Impulse's."""
    if b'"payload"' not in content:
        return None
    return bool(re.search(rb'"units"\s*:\s*"wav"|"name"\s*:\s*"audio"', content))


def labels_of_log(name: str, content: bytes, stems: Set[str]) -> list[str] | None:
    """Those of its label column, if it has one. None if it is no log. `stems` are of the files around it.

    It raises Unreadable for what may be a damaged log.
    """
    head = b"".join(islice(io.BytesIO(content), HEAD_LINES))
    text, own = head.decode("utf-8-sig", errors="replace"), posixpath.basename(name).lower()
    # Beside 1.csv and 2.csv, a column of small numbers names no files.
    if own in _BESIDE_SENSORS or _names_files(text, set() if is_number(own[:-4]) else stems):
        return None
    # A column of labels may be empty at first.
    labelled = read_log(name, head).labels is not None or any(
        column_headed(heading).role == "label" for heading in read_table(text).header
    )
    if (labels := read_log(name, content).labels if labelled else None) is None:
        return []
    if (labels[1:] != labels[:-1]).sum() * _SHORTEST_RUN > len(labels):
        return None
    return sorted(set(labels.tolist()) - {""})


def reads_as_log(name: str, content: bytes) -> bool:
    """A table of labels that is refused for some fault is no log for that."""
    try:
        log = read_log(name, content)
    except Unreadable:
        return False
    return log.labels is None and not log.notes and len(np.unique(log.values)) > 2 * _SHORTEST_RUN


def _names_files(text: str, stems: Set[str]) -> bool:
    rows = [[cell.strip('" ') for cell in re.split("[,;\t|]", line)] for line in text.splitlines()]
    rows = [cells for cells in rows if sum(map(bool, cells)) > 1]

    def is_file(cell: str) -> bool:
        return any(kind.owns(cell) for kind in KINDS.values()) or (cell in stems and not is_number(cell))

    # A log may name its source or its class in each row, but then the same one.
    named = {cell for cells in rows for cell in cells if not is_number(cell) and is_file(cell)}
    if len(named) > len(rows) / _SHORTEST_RUN:
        return True
    try:
        table = read_table(text)
    except Unreadable:
        return False
    return any(
        (_FILE_HEADING.fullmatch(heading.lower()) and len(set(column)) > len(column) / _SHORTEST_RUN)
        or len(stems & set(column)) > len(column) / 2
        for heading, column in zip(table.header, table.columns, strict=True)
    )
