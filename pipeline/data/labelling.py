"""Gives each file of a dataset its label, by the layout of the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.data import left_out
from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry
from pipeline.data.file_kind import FileKind, Within
from pipeline.data.label_files import TABLE_SUFFIXES, read_tables
from pipeline.data.layouts import find_entries
from pipeline.data.sources import Folder, Source
from stm32_export.errors import Error


@dataclass(frozen=True)
class Files:
    """The user's data, open, once its kind is known and before it has labels."""

    source: Source
    kind: FileKind
    given: str | None = None  # the one file of `source` that was named as the data
    is_sample: bool = False  # that file is a recording, and not a list of other files
    other_kinds: Sequence[FileKind] = ()

    @property
    def where(self) -> str:
        return str(self.source.path / (self.given or ""))


class Labelled(NamedTuple):
    entries: list[Entry]
    notes: list[str]  # what was left out, and why
    classes: list[str] | None = None  # the model's, in order. None: the entries' labels, sorted


def by_layout(files: Files, one_class: bool = False) -> Labelled:
    """Labels from folders, a table, the rows of logs or the files' names, in one spelling for each class.

    With `one_class`, a lone folder is a class, loose files have the label "", and a file's name says nothing.
    """
    source, kind, given = files.source, files.kind, files.given
    notes = list(source.notes)
    if source.entries:
        entries = source.entries
    elif given and files.is_sample:
        entries = [
            Entry(given, *part) for part in kind.within.get(given, Within()).parts if part[0] or one_class
        ]
        if not entries and not one_class:
            lack = " with no column headed 'label', or as input.label_column says" * given.lower().endswith(
                TABLE_SUFFIXES
            )
            raise Error(
                f"{files.where} is one {kind.file}{lack}. Give a folder with {kind.file}s of each class."
            )
        entries = entries or [Entry(given, "", None)]
    elif given and isinstance(source, Folder):
        if not given.lower().endswith(TABLE_SUFFIXES):
            raise Error(
                f"Cannot take data from {files.where}. Give a folder, or a .zip, .tar, .npz or .csv file "
                "(a spreadsheet saves one as 'CSV UTF-8')."
            )
        entries = read_tables(source, [given], kind, notes)
        notes += left_out.beside_table(source, given, entries, kind)
    else:
        try:
            entries = find_entries(source, kind, notes, one_class)
        except Error as error:
            raise refusal(files, str(error)) from error
        notes += left_out.of_other_kinds(source, entries, files.other_kinds)
    return Labelled(unify_spellings(entries, files.where, kind, notes), notes)


def without_labels(files: Files) -> Labelled:
    source, kind = files.source, files.kind
    if files.given:
        names = [files.given] if kind.owns(files.given) else []
    else:
        names = source.names if source.entries else list(filter(kind.owns, source.names))
    if not names:
        raise Error(f"{files.where} holds no {kind.file}s. Give a folder or an archive of them.")
    entries = [Entry(name, "", None) for name in names]
    notes = [] if files.given else left_out.left_out(source, entries, kind)
    return Labelled(entries, [f"{source.path.name}: {note}" for note in notes])


def refusal(files: Files, cause: str) -> Error:
    """`cause`, and what the owner of the data may have taken for a part of it."""
    hints = [] if files.given else left_out.possible_causes(files.source, files.kind, files.other_kinds)
    return Error(" ".join([cause, *hints]))
