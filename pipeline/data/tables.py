"""Parses a table of file and label as a spreadsheet saves it."""

import csv
import io
import re
from typing import NamedTuple

from pipeline.data.entry import few, is_image, split_named
from stm32_export.errors import Error

# Headings, without spaces or punctuation. Where several columns match, an earlier pattern wins.
_FILE = (r"((image|img|photo|picture)?(file)?(path)s?)", r"(image|img|photo|picture)?file(name)?s?")
_FILE_LOOSELY = (r"(image|img|photo|picture)(name|id)?s?", "name", "id")
_LABEL = (r"(label|class|category)name", "labels?", "class(es)?", "category", "target")
_SPLIT = ("split", "(sub|data)?set", "partition")
_HOW = "Give it a header row with the columns 'file' and 'label'."

Line = tuple[int, list[str]]  # its number in the file, and its cells


class Row(NamedTuple):
    line: int
    file: str
    label: str
    split: str | None


def parse_table(text: str, where: str) -> list[Row]:
    header, lines = max((_cut(text, delimiter, where) for delimiter in ",;\t|"), key=_plausibility)
    if not lines:
        raise Error(f"{where} has no rows that name an image and its label. {_HOW}")
    width = max(len(cells) for _, cells in lines)
    lines = [(number, cells + [""] * (max(width, len(header)) - len(cells))) for number, cells in lines]
    columns = list(zip(*(cells for _, cells in lines), strict=True))

    roles = _without_class_names(header, columns)
    file = _headed(roles, _FILE)
    if file is None:
        file = next((index for index, column in enumerate(columns) if is_image(column[0])), None)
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
    one_hot = label is None and len(rest) > 1 and len(header) > max(rest)
    if label is None and not (one_hot and all(set(columns[index]) <= {"0", "1"} for index in rest)):
        raise Error(f"Cannot tell which column of {where} holds the labels. {_HOW}")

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
            raise Error(f"{at}: '{cells[file]}' is labelled {few(labels)}. Give each image one class.")
        word = "" if split is None else cells[split]
        if word and not split_named(word):
            raise Error(f"{at}: '{word}' is not a split. Write train, val or test, or leave it empty.")
        rows.append(Row(number, cells[file], labels[0], split_named(word)))
    return rows


def _cut(text: str, delimiter: str, where: str) -> tuple[list[str], list[Line]]:
    """The header, if there is one, and the rows under it. Titles, comments and empty rows go."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise Error(f"{where}, line {reader.line_num}: {error}. Look for a quote left open.") from error
    lines = [(number, cells) for number, cells in lines if any(cells) and not _is_comment(cells)]
    above: list[str] = []
    for index, (_, cells) in enumerate(lines):
        if sum(map(bool, cells)) > 1 and any(map(is_image, cells)):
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


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(map(is_image, cells))


def _plausibility(table: tuple[list[str], list[Line]]) -> tuple[bool, int]:
    header, lines = table
    return _headed(header, _LABEL) is not None, sum(len(cells) > 1 for _, cells in lines) + bool(header)


def _headed(header: list[str], patterns: tuple[str, ...]) -> int | None:
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    matches = (
        index for pattern in patterns for index, word in enumerate(words) if re.fullmatch(pattern, word)
    )
    return next(matches, None)
