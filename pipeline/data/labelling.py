"""Chooses the kind of file that a dataset is made of, and gives each such file its label."""

import re
from typing import NamedTuple

from pipeline.data import left_out
from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry
from pipeline.data.label_files import read_tables, read_text
from pipeline.data.layouts import find_entries
from pipeline.data.recordings import from_rows, looked_into
from pipeline.data.sources import Folder, Source
from pipeline.inputs.kinds import KINDS, FileKind
from stm32_export.errors import Error

_ID_HEADING = re.compile(rb"\b(id|name)\b", re.IGNORECASE)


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

    log = looked_into(source, [table], KINDS["motion"]) if table and "motion" in wanted else None
    # Ids may be the names of files, so such a table is tried as one of labels first.
    if table and log and log.labels_within and not _ID_HEADING.search(source.read(table)[:1000]):
        return _of_one_log(source, table, log)
    if table and KINDS["sound"].owns(table):
        raise Error(f"{source.path / table} is one recording. Give a folder with recordings of each class.")

    kinds: dict[str, FileKind] = {}
    errors: dict[str, Error] = {}
    for name in wanted:
        kinds[name] = KINDS[name] if table else looked_into(source, source.names, KINDS[name])
        try:
            found = _label_as(name, kinds[name], source, table)
        except Error as error:
            errors[name] = error
            continue
        # A table may name files with any suffix, or none. And a few stray recordings do not stand in for
        # the many photos that were refused.
        names = [entry.name for entry in found.entries]
        if _commonest({name: kinds[name]} | (KINDS | kinds), names) == name and (
            table or _commonest(kinds, source.names) == name
        ):
            return found
    if table and log and log.labels_within:
        return _of_one_log(source, table, log)
    if not errors:
        raise Error(f"The labels in {source.path} are not of {KINDS[wanted[0]].file}s. Unset input.kind.")
    if table and log and log.owns(table) and _reads_as_log(source, table):
        raise Error(
            f"{source.path / table} is a sensor's log with no column headed 'label'. "
            "Add one, or give a folder with logs of each class."
        )
    names = re.findall(r"\.\w+", read_text(source, table)) if table else source.names
    refusal = errors[_commonest({name: kinds[name] for name in errors}, names)]
    mixed = [f"{kind.file}s" for kind in kinds.values() if not table and any(map(kind.owns, names))]
    if len(mixed) > 1:
        raise Error(
            f"{refusal} It holds a mix of {' and '.join(mixed)}, and a model takes one kind."
        ) from refusal
    raise refusal


def _commonest(kinds: dict[str, FileKind], names: list[str]) -> str:
    """The first, if several tie."""
    return max(kinds, key=lambda kind: sum(map(kinds[kind].owns, names)))


def _of_one_log(source: Source, table: str, log: FileKind) -> Labelled:
    notes: list[str] = []
    entries = [entry._replace(split=None) for entry in from_rows(log)]
    return Labelled("motion", unify_spellings(entries, source.path / table, log, notes), notes)


def _reads_as_log(source: Source, table: str) -> bool:
    from pipeline.inputs.motion.recognizing import reads_as_log  # NumPy is slow to import

    return reads_as_log(table, source.read(table))


def gather(source: Source, table: str | None, kind: str) -> Labelled:
    """The files of one kind in data that needs no labels."""
    files = looked_into(source, [table] if table else source.names, KINDS[kind])
    if table and files.owns(table):
        return Labelled(kind, [Entry(table, "", None)], [])
    names = [] if table else source.names if source.entries else list(filter(files.owns, source.names))
    if not names:
        raise Error(
            f"{source.path / (table or '')} holds no {files.file}s. Give a folder or an archive of them."
        )
    notes = [f"{source.path.name}: {note}" for note in left_out.of_unlabelled(source, set(names), files)]
    return Labelled(kind, [Entry(name, "", None) for name in names], notes)


def _label_as(name: str, kind: FileKind, source: Source, table: str | None) -> Labelled:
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
