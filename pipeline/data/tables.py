"""Parses a table of file and label as a spreadsheet saves it."""

import io
import re
from typing import NamedTuple

from pipeline.data import table_checks
from pipeline.data.entry import few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.rows import Line, delimiter_of, escaped, read_rows
from stm32_export.errors import Error, did_you_mean

# Headings, without spaces or punctuation. Where several columns match, an earlier pattern wins.
_FILE = (r"((image|img|photo|picture)?(file)?(path)s?)", r"(image|img|photo|picture)?file(name)?s?")
_FILE_LOOSELY = (r"(image|img|photo|picture)(name|id)?s?", "name", "id")
_LABEL = (r"(label|class|category)name", "labels?", "class(es)?", "category", "target")
_SPLIT = ("split", "(sub|data)?set", "partition")
# Whom or what a row comes from. The earlier keep more together.
GROUPS = tuple(
    f"{word}(id|name|no|number)?"
    for word in (
        *(
            "user",
            "subj(ect)?",
            "person",
            "participant",
            "volunteer",
            "patient",
            "wearer",
            "speaker",
            "operator",
        ),
        *("machine", "device", "session", "recording", "trial", "take"),
    )
)
_FLAG = re.compile(r"(?:is|in|for)?(train|val|test)(?:ing|id|idation)?(?:set)?")
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no", ""}
_HOW = "Give it a header row with the columns 'file' and 'label'."


class TableRow(NamedTuple):
    line: int
    file: str
    label: str
    split: str | None
    group: str


def parse_table(text: str, where: str, kind: FileKind, notes: list[str]) -> list[TableRow]:
    written = list(io.StringIO(text, newline=""))
    delimiter = delimiter_of(written)
    lines = list(read_rows(written, delimiter, lambda cause: Error(f"{where}, {cause}.")))
    table_checks.refuse_swallowed_rows(lines, delimiter, kind, where)
    header, lines = _cut(lines, kind)
    header = list(map(escaped, header))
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
    label = _label_column(roles, kind.label_column, where)
    rest = [index for index, column in enumerate(columns) if index not in (file, label) and any(column)]
    split, splits = _splits(roles, {index: columns[index] for index in rest}, label is None)
    rest = [index for index in rest if index != split]
    if label is None and len(rest) == 1:
        label = rest[0]
        if len(header) > max(label, 2):
            notes.append(f"Labels come from the column '{header[label]}' of {where} (input.label_column).")
    one_hot = label is None and len(rest) > 1 and len(header) > max(rest)
    if label is None and not (one_hot and all(set(columns[index]) <= {"0", "1"} for index in rest)):
        raise Error(f"Cannot tell which column of {where} holds the labels. Set input.label_column.")
    rivals = [roles[i] for i in rest if i != label and _headed(roles[i : i + 1], _LABEL) is not None]
    if label is not None and rivals and not kind.label_column:
        notes.append(
            f"Labels come from '{header[label]}' of {where}, and not {few(rivals)} (input.label_column)."
        )

    group = _headed([name if i in rest and i != label else "" for i, name in enumerate(roles)], GROUPS)
    rows = []
    for (number, cells), word in zip(lines, splits or [""] * len(lines), strict=True):
        at = f"{where}, line {number}"
        if header and any(cells[len(header) :]):
            raise Error(f"{at} has more cells than the header. Put quotes around a name with a comma in it.")
        labels = [cells[label]] if label is not None else [header[i] for i in rest if cells[i] == "1"]
        if not cells[file] or not any(labels):
            lacking = f"'{escaped(cells[file])}' has no label" if cells[file] else "there is no file name"
            raise Error(f"{at}: {lacking}. Fill it in, or delete the row.")
        if "\0" in cells[file]:
            raise Error(f"{at}: the file name has a NUL character in it. Type it again.")
        if len(labels) > 1:
            raise Error(
                f"{at}: '{escaped(cells[file])}' is labelled {few(labels)}. Give each file one class."
            )
        table_checks.refuse_error_value(labels[0], at)
        if word and not split_named(word):
            raise Error(
                f"{at}: '{escaped(word)}' is not a split. Write train, val or test, or leave it empty."
            )
        rows.append(
            TableRow(
                number,
                cells[file],
                labels[0],
                split_named(word),
                "" if group is None else escaped(cells[group]),
            )
        )
    table_checks.refuse_several_labels({row.label: row.line for row in reversed(rows)}, where)
    return rows


def _label_column(header: list[str], named: str, where: str) -> int | None:
    if named in ("", "none"):
        return _headed(header, _LABEL)
    if (label := _headed(header, (re.escape(table_checks.plain(named)),))) is None:
        raise Error(f"input.label_column: {where} has no column '{named}'. {did_you_mean(named, header)}")
    return label


def _splits(
    header: list[str], columns: dict[int, tuple[str, ...]], needs_label: bool
) -> tuple[int | None, list[str]]:
    """The column that names the splits under any heading, or flags one of them; and each row's split."""
    headed = _headed(header, _SPLIT)
    if needs_label and len(columns) == 1 and headed is None and not all(map(split_named, *columns.values())):
        return None, []  # `train` is a class beside `bus`
    for index in sorted(columns, key=lambda index: index != headed):
        cells, heading = columns[index], table_checks.plain("".join(header[index : index + 1]))
        named = set(map(split_named, filter(None, cells)))
        if index == headed or "train" in named or (None not in named and (len(named) > 1 or "" in cells)):
            if index == headed or 3 * sum(map(bool, map(split_named, cells))) >= sum(map(bool, cells)):
                return index, list(cells)
        elif (
            (flag := _FLAG.fullmatch(heading))
            and {cell.lower() for cell in cells} <= _YES | _NO
            and (flag[0] != flag[1] or not needs_label)
        ):
            other = "test" if flag[1] == "train" else "train"
            return index, [flag[1] if cell.lower() in _YES else other for cell in cells]
    return None, []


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
