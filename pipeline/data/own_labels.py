"""Labels that recordings carry themselves: in a column of their rows, or in their files' names."""

import posixpath
import re

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.label_files import split_of_folders, split_of_table
from pipeline.data.rows import escaped
from stm32_export.errors import Error

_NUMBERED = re.compile(r"([^\W\d_].*?)[\s_.()\d-]*")
_FEW_CLASSES = 12  # so many files may well be a class each


def from_rows(kind: FileKind, outer: list[Entry], where: str) -> list[Entry]:
    """An entry for each label and split of each log. `outer` are the labels of their folders or names."""
    by_name = any(split_named(word) == "train" for name in kind.within for word in re.split(r"[\W_]", name))
    rows = [
        Entry(name, label, split or (split_of_table(name) if by_name else split_of_folders(name)))
        for name, within in kind.within.items()
        for label, split in within.parts
        if within.column
    ]
    labels = {entry.name: entry.label for entry in outer}
    if not kind.label_column and _outer_win([row for row in rows if row.name in labels], labels, kind, where):
        rows = [row._replace(label=labels.get(row.name, row.label)) for row in rows]
    for entry in outer:
        if not (within := kind.within.get(entry.name)):
            rows.append(entry)
        elif not within.column:
            rows += [entry._replace(split=split or entry.split) for _, split in within.parts]
    return list(dict.fromkeys(rows))


def from_stems(files: list[str], kind: FileKind) -> list[Entry]:
    """punch.csv and flex.csv, or yes_01.wav and no_01.wav. Empty if the names are not like that."""
    stems = [kind.parts.get(name, posixpath.splitext(posixpath.basename(name))[0]) for name in files]
    labels = [match[1] for match in map(_NUMBERED.fullmatch, stems) if match and not split_named(match[1])]
    folders = {tuple(part for part in name.split("/")[:-1] if not split_named(part)) for name in files}
    if len(labels) < len(files) or len(folders) > 1:  # then the folders say as much as the names
        return []
    if not 2 <= len(set(labels)) <= max(_FEW_CLASSES, len(files) / 2):
        return []
    return [Entry(name, label, split_of_folders(name)) for name, label in zip(files, labels, strict=True)]


def _outer_win(rows: list[Entry], labels: dict[str, str], kind: FileKind, where: str) -> bool:
    """Whether the column only numbers the folders' classes. One that tells of others is refused."""
    pairs = {(labels[row.name], row.label) for row in rows}
    outer, inner = (sorted({pair[side] for pair in pairs}) for side in (0, 1))
    if len(outer) < 2 or {name.casefold() for name in outer} <= {name.casefold() for name in inner}:
        return False
    if len(pairs) == len(outer) == len(inner):
        return all(map(str.isdecimal, inner))
    within = kind.within[rows[0].name]
    if within.sure and len({re.sub(r"[\W\d_]", "", name) for name in outer}) == 1:  # day1/ and day2/
        return False
    raise Error(
        f"In {where}, the classes could be {few(outer)}, as the logs' folders or names say, or "
        f"{few(map(escaped, inner))}, as the column {within.column} of {rows[0].name} says. Set "
        f"input.label_column=none for the first, or input.label_column={within.column} for the second."
    )
