"""Chooses the kind of file that a dataset is made of, and gives each such file its label."""

import re
from typing import NamedTuple

from pipeline.data import left_out
from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry
from pipeline.data.label_files import read_tables, read_text
from pipeline.data.layouts import find_entries
from pipeline.data.sources import Folder, Source
from pipeline.inputs.kinds import KINDS
from stm32_export.errors import Error


class Labelled(NamedTuple):
    kind: str
    entries: list[Entry]
    notes: list[str]


def label(source: Source, table: str | None, kind: str | None) -> Labelled:
    """The files of `source`, or those of its `table`. With no `kind`, the first kind that gives a dataset."""
    wanted = [kind] if kind else list(KINDS)
    if source.entries:
        if "image" not in wanted:
            raise Error(
                f"{source.path} holds images, but input.kind is {kind}. Unset it, or give other data."
            )
        entries = unify_spellings(source.entries, source.path, KINDS["image"], source.notes)
        return Labelled("image", entries, source.notes)

    errors = {}
    for name in wanted:
        try:
            found = _label_as(name, source, table)
        except Error as error:
            errors[name] = error
            continue
        # A table may name files with any suffix, or none.
        if _commonest(wanted, [entry.name for entry in found.entries], name) == name:
            return found
    names = re.findall(r"\.\w+", read_text(source, table)) if table else source.names
    raise errors[_commonest(list(errors), names, wanted[0])]


def _commonest(kinds: list[str], names: list[str], favoured: str) -> str:
    return max(kinds, key=lambda kind: (sum(map(KINDS[kind].owns, names)), kind == favoured))


def gather(source: Source, table: str | None, kind: str) -> Labelled:
    """The files of one kind in data that needs no labels."""
    files = KINDS[kind]
    names = [] if table else source.names if source.entries else list(filter(files.owns, source.names))
    if not names:
        raise Error(
            f"{source.path / (table or '')} holds no {files.file}s. Give a folder or an archive of them."
        )
    notes = [f"{source.path.name}: {note}" for note in left_out.of_unlabelled(source, set(names), files)]
    return Labelled(kind, [Entry(name, "", None) for name in names], notes)


def _label_as(name: str, source: Source, table: str | None) -> Labelled:
    kind = KINDS[name]
    notes: list[str] = []
    if table and isinstance(source, Folder):
        entries = read_tables(source, [table], kind, notes)
        neighbours = source.neighbours([table, *(entry.name for entry in entries)])
        notes += left_out.beside_table(table, neighbours, entries, kind)
        return Labelled(name, unify_spellings(entries, source.path / table, kind, notes), notes)
    try:
        entries = unify_spellings(find_entries(source, kind, notes), source.path, kind, notes)
    except Error as error:
        raise Error(" ".join([str(error), *left_out.possible_causes(source, kind)])) from error
    return Labelled(name, entries, notes)
