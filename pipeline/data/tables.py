"""Parses a table of file and label as a spreadsheet saves it."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.data import table_checks
from pipeline.data.entry import few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.rows import Line, delimiter_of, read_rows
from stm32_export.errors import Error

# Headings, without spaces or punctuation. Where several columns match, an earlier pattern wins.
_FILE = (r"((image|img|photo|picture)?(file)?(path)s?)", r"(image|img|photo|picture)?file(name)?s?")
_FILE_LOOSELY = (r"(image|img|photo|picture)(name|id)?s?", "name", "id")
_LABEL = (r"(label|class|category)name", "labels?", "class(es)?", "category", "target")
_SPLIT = ("split", "(sub|data)?set", "partition")
_HOW = "Give it a header row with the columns 'file' and 'label'."


class Row(NamedTuple):
    line: int
    file: str
    label: str
    split: str | None


def parse_table(text: str, where: str, kind: FileKind, notes: list[str]) -> list[Row]:
    written = list(io.StringIO(text, newline=""))
    delimiter = delimiter_of(written)
    lines = list(read_rows(written, delimiter, lambda cause: Error(f"{where}, {cause}.")))
    table_checks.refuse_swallowed_rows(lines, delimiter, kind, where)
    header, lines = _cut(lines, kind)
    table_checks.refuse_boxes(header, where)
    if not lines:
        raise Error(f"{where} has no rows that name a file and its label. {_HOW}")
    width = max(len(cells) for _, cells in lines)
    lines = [(number, cells + [""] * (max(width, len(header)) - len(cells))) for number, cells in lines]
    columns = list(zip(*(cells for _, cells in lines), strict=True))

    roles = _without_class_names(header, columns)
    file = _headed(roles, _FILE)
    if file is None:
        file = next((index for index, column in enumerate(columns) if kind.owns(column[0])), None)
    if file is None:
        file = _headed(roles, _FILE_LOOSELY) or 0
    split = _headed(roles, _SPLIT)
    rest = [index for index, column in enumerate(columns) if index not in (file, split) and any(column)]
    label = _headed(roles, _LABEL)
    if label is None and split is None and len(rest) > 1:
        split = next((index for index in rest if all(map(split_named, columns[index]))), None)
        rest = [index for index in rest if index != split]
    if label is None and len(rest) == 1:
        label = rest[0]
        if len(header) > max(label, 2):
            notes.append(f"No column of {where} is headed 'label', so labels come from '{header[label]}'.")
    one_hot = label is None and len(rest) > 1 and len(header) > max(rest)
    if label is None and not (one_hot and all(set(columns[index]) <= {"0", "1"} for index in rest)):
        raise Error(f"Cannot tell which column of {where} holds the labels. {_HOW}")
    if label is not None:
        unread = {index: columns[index] for index in rest if index != label}
        notes += _unread_columns(header, unread, label, split, where)

    rows = []
    for number, cells in lines:
        at = f"{where}, line {number}"
        if header and any(cells[len(header) :]):
            raise Error(f"{at} has more cells than the header. Put quotes around a name with a comma in it.")
        labels = [cells[label]] if label is not None else [header[i] for i in rest if cells[i] == "1"]
        if not cells[file] or not any(labels):
            lacking = f"'{cells[file]}' has no label" if cells[file] else "there is no file name"
            raise Error(f"{at}: {lacking}. Fill it in, or delete the row.")
        if "\0" in cells[file]:
            raise Error(f"{at}: the file name has a NUL character in it. Type it again.")
        if len(labels) > 1:
            raise Error(f"{at}: '{cells[file]}' is labelled {few(labels)}. Give each file one class.")
        table_checks.refuse_error_value(labels[0], at)
        word = "" if split is None else cells[split]
        if word and not split_named(word):
            raise Error(f"{at}: '{word}' is not a split. Write train, val or test, or leave it empty.")
        rows.append(Row(number, cells[file], labels[0], split_named(word)))
    return rows


def _unread_columns(
    header: list[str], unread: dict[int, tuple[str, ...]], label: int, split: int | None, where: str
) -> Iterator[str]:
    """Notes on the columns that could have been meant for the labels or the split."""
    for index, column in unread.items():
        heading = header[index] if index < len(header) else ""
        if split is None and table_checks.looks_like_splits(heading, column):
            yield (
                f"The column '{heading or index + 1}' of {where} looks like a split, but is not used. "
                "To use it, head it 'split' and fill it with train, val and test."
            )
        elif _headed([heading], _LABEL) is not None:
            yield (
                f"Labels come from column {label + 1} of {where}, '{header[label]}'. "
                f"To use '{heading}' instead, delete that one."
            )


def _cut(lines: list[Line], kind: FileKind) -> tuple[list[str], list[Line]]:
    """The header, if there is one, and the rows under it. Titles, comments and empty rows go."""
    lines = [(number, cells) for number, cells in lines if any(cells) and not _is_comment(cells, kind)]
    above: list[str] = []
    for index, (_, cells) in enumerate(lines):
        if sum(map(bool, cells)) > 1 and any(map(kind.owns, cells)):
            return above, [line for line in lines[index:] if line[1] != above]
        if _headed(cells, _FILE + _FILE_LOOSELY) is not None and _headed(cells, _LABEL) is not None:
            return cells, [line for line in lines[index:] if line[1] != cells]
        above = cells if sum(map(bool, cells)) > 1 else above
    return [], []


def _without_class_names(header: list[str], columns: list[tuple[str, ...]]) -> list[str]:
    """Over one-hot columns, a heading such as `target` or `path` is a class like any other."""
    flags = [index for index, heading in enumerate(header) if heading and set(columns[index]) <= {"0", "1"}]
    rows = zip(*(columns[index] for index in flags), strict=True)
    one_hot = len(flags) > 1 and all(row.count("1") == 1 for row in rows)
    return ["" if one_hot and index in flags else heading for index, heading in enumerate(header)]


def _is_comment(cells: list[str], kind: FileKind) -> bool:
    return cells[0].startswith("# ") and not any(map(kind.owns, cells))


def _headed(header: list[str], patterns: tuple[str, ...]) -> int | None:
    words = [table_checks.plain(cell) for cell in header]
    matches = (
        index for pattern in patterns for index, word in enumerate(words) if re.fullmatch(pattern, word)
    )
    return next(matches, None)
