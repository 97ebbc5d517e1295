"""Gives each file of a dataset its label, by the layout of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.data import left_out
from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry
from pipeline.data.file_kind import FileKind, Within
from pipeline.data.label_files import TABLE_SUFFIXES, read_tables
from pipeline.data.layouts import columns_of, find_entries
from pipeline.data.renaming import Renaming
from pipeline.data.sources import Folder, Source
from stm32_export.errors import Error

_OPENMV = ".class"  # its dataset editor ends the names of folders so


@dataclass(frozen=True)
class Files:
    """The user's data, open, once its kind is known and before it has labels."""

    source: Source
    kind: FileKind
    given: str | None = None  # the one file of `source` that was named as the data
    is_sample: bool = False  # that file is a recording, and not a list of other files
    other_kinds: Sequence[FileKind] = ()
    renaming: Renaming = field(default_factory=Renaming)
    reading: dict[str, str] = field(default_factory=dict)  # by topic; whoever labels the files says how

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
        entries, origin = source.entries, "its arrays of labels"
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
        entries, origin = entries or [Entry(given, "", None)], columns_of(kind) or "no labels"
    elif given and isinstance(source, Folder):
        if not given.lower().endswith(TABLE_SUFFIXES):
            raise Error(
                f"Cannot take data from {files.where}. Give a folder, or a .zip, .tar, .npz or .csv file "
                "(a spreadsheet saves one as 'CSV UTF-8')."
            )
        entries, origin = read_tables(source, [given], kind, notes), given
        notes += left_out.beside_table(source, given, entries, kind)
    else:
        try:
            entries, origin = find_entries(source, kind, notes, one_class)
        except Error as error:
            raise refusal(files, str(error)) from error
        notes += left_out.of_other_kinds(source, entries, files.other_kinds)
    return Labelled(unify_spellings(renamed(entries, files, origin), files.where, kind, notes), notes)


def renamed(entries: list[Entry], files: Files, origin: str) -> list[Entry]:
    """With the classes of `data.classes`. `origin` is where their labels are from."""
    if all(entry.label.endswith(_OPENMV) for entry in entries):
        entries = [entry._replace(label=entry.label.removesuffix(_OPENMV)) for entry in entries]
    changes = files.renaming.checked(entry.label for entry in entries)
    files.reading["Classes"] = f"from {origin}{changes and '; '}{changes} (data.classes)"
    classes = {label: files.renaming.class_of(label) for label in {entry.label for entry in entries}}
    kept = (
        entry._replace(label=classes[entry.label])
        for entry in entries
        if classes[entry.label] or not entry.label
    )
    return list(dict.fromkeys(kept))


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
