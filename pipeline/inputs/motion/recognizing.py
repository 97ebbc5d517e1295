"""Tells a log from a table of labels or a note, and Edge Impulse's sound from its motion."""

import posixpath
import re
from collections.abc import Set

import numpy as np

from pipeline.data.entry import Unreadable, split_named
from pipeline.data.file_kind import Within
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.motion.logs import MAX_LOG_BYTES, read_log, roles_of
from pipeline.inputs.motion.numbers import is_number
from pipeline.inputs.motion.roles import SHORTEST_RUN, flickers, is_label
from pipeline.inputs.motion.table import HEAD_LINES, Table, read_table
from pipeline.inputs.motion.takes import is_notes
from pipeline.runs.signal_format import LogKeys

_FILE_HEADING = re.compile(
    r"(image|img|photo|picture|audio|clip|slice)?[ _]?(file|path|fname).*|image.*|img.*"
)
_FEWEST_NUMBERS = 24  # in a .txt file


def is_sound(content: bytes) -> bool | None:
    """Of JSON. None if it is no recording of Edge Impulse's."""
    if b'"payload"' not in content:
        return None
    return bool(re.search(rb'"units"\s*:\s*"wav"|"name"\s*:\s*"audio"', content))


def within_log(name: str, content: bytes, stems: Set[str], label_column: str = "") -> Within | None:
    """Its labels and splits, if any. None if it is no log. `stems` are of the files around it.

    It raises Unreadable for what may be a damaged log.
    """
    if is_notes(name) or _names_files(content, stems):
        return None
    if name.lower().endswith(KINDS["motion"].rare_suffixes) and not _is_mostly_numbers(content):
        return None
    keys = LogKeys(label_column=label_column)
    head = read_table(content, HEAD_LINES)
    # Beside 1.csv and 2.csv, a column of small numbers names no files.
    if _has_ids(head, set() if is_number(posixpath.splitext(posixpath.basename(name))[0]) else stems):
        return None
    columns, roles = roles_of(head, keys)
    # A column of labels may be empty at first.
    if (
        not {"label", "split"} & {*roles, *(column.role for column in columns)}
        or len(content) > MAX_LOG_BYTES
    ):
        return Within()
    table = read_table(content)
    columns, roles = roles_of(table, keys)
    labels, splits = (
        table.cells[:, roles.index(role)] if role in roles else None for role in ("label", "split")
    )
    if labels is not None and flickers(labels):
        return None
    blank = [""] * len(table.cells)
    pairs = set(zip(blank if labels is None else labels, blank if splits is None else splits, strict=True))
    parts = {(label, split_named(split)) for label, split in pairs if label or labels is None}
    if labels is None:
        return Within(parts=tuple(sorted(parts, key=str)) if splits is not None else ())
    column = columns[roles.index("label")]
    return Within(
        column.name or str(roles.index("label") + 1),
        is_label(column) or not column.name,
        tuple(sorted(parts, key=str)),
    )


def reads_as_log(name: str, content: bytes) -> bool:
    """A table of labels that is refused for some fault is no log for that."""
    try:
        log = read_log(name, content)
    except Unreadable:
        return False
    return log.labels is None and not log.notes and len(np.unique(log.values)) > 2 * SHORTEST_RUN


def _is_mostly_numbers(content: bytes) -> bool:
    words = re.findall(rb"[^\s,;|:=]+", content[:20_000].replace(b"\0", b""))
    numbers = sum(is_number(word.decode("latin-1")) for word in words)
    return numbers >= max(_FEWEST_NUMBERS, len(words) / 3)


def _names_files(content: bytes, stems: Set[str]) -> bool:
    lines = content[:20_000].decode("utf-8-sig", "replace").splitlines()[: HEAD_LINES // 2]
    rows = [[cell.strip('" ') for cell in re.split("[,;\t|]", line)] for line in lines]
    rows = [cells for cells in rows if sum(map(bool, cells)) > 1]

    cells = {cell for row in rows for cell in row if not is_number(cell)}
    # A log may name its source or its class in each row, but then the same one.
    named = [cell for cell in cells if cell in stems or any(kind.owns(cell) for kind in KINDS.values())]
    return len(named) > len(rows) / SHORTEST_RUN


def _has_ids(table: Table, stems: Set[str]) -> bool:
    return any(
        (_FILE_HEADING.fullmatch(heading.lower()) and len(set(column)) > len(column) / SHORTEST_RUN)
        or len(stems & set(column)) > len(column) / 2
        for heading, column in zip(table.header, table.cells.T.tolist(), strict=True)
    )
