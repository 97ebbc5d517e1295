"""Accounts for all that the data holds and the listing does not use."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pipeline.data.entry import Entry, counted, few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.label_files import TABLE_SUFFIXES, split_of_folders, split_of_table
from pipeline.data.sources import Source

_PAPERWORK = {".txt", ".md", ".pdf", ".json", ".yaml", ".yml", ".py", ".ipynb", ".html"}
_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_NOTICES = {"readme", "license", "licence", "copying", "credits", "makefile"}


def of_class_folders(
    source: Source, entries: list[Entry], kind: FileKind, tables: list[str]
) -> Iterator[str]:
    """The notes for data that is labelled by its folders or file names, and not by its `tables`."""
    listed = {entry.name for entry in entries}
    unused = [name for name in source.names if name not in listed]
    if tables:
        yield f"Labels come from the folders or file names. To use {few(tables, 3)}, give it as the data."
    if strays := list(filter(kind.owns, unused)):
        yield f"Left out {counted(strays, kind.file)} in no class folder: {few(strays)}."
    yield from _other_files(sorted(set(unused) - set(tables)), _folders_of(listed), kind)

    hidden = list(filter(kind.owns, source.hidden))
    occupied = _with_parents(_folders_of([*listed, *strays, *hidden]) | set(source.runs))
    empty = _with_parents(_folders_of(unused) | set(source.folders)) - occupied
    if outermost := sorted(f"{folder}/" for folder in empty if posixpath.dirname(folder) not in empty):
        yield f"Left out {counted(outermost, 'folder')} with no {kind.file}s: {few(outermost)}."

    unsplit = {(posixpath.dirname(name), label) for name, label, split, *_ in entries if not split}
    named = sorted(f"{folder}/" for folder, label in unsplit if split_of_folders(f"{folder}/", label))
    # A train/ around all the data is only a wrapper.
    if named and not any(map(split_named, posixpath.commonpath([name for name, _ in unsplit]).split("/"))):
        yield (
            f"Took {few(named)} for plain folders, not splits. To keep your split, give every class "
            "such folders, and name them only train, val and test."
        )
    yield from _of_source(source, listed, kind)


def of_label_files(source: Source, entries: list[Entry], kind: FileKind, read: list[str]) -> Iterator[str]:
    """The notes for a folder or archive whose labels are in the files `read`."""
    listed = {entry.name for entry in entries}
    unused = [name for name in source.names if name not in listed and name not in read]
    yield from _unlisted(unused, read, kind)
    if tables := [name for name in unused if name.lower().endswith(TABLE_SUFFIXES) and not kind.owns(name)]:
        yield f"Labels come from {few(read)}. Left out {counted(tables, 'other table')}: {few(tables)}."
    yield from _other_files(sorted(set(unused) - set(tables)), set(), kind)
    yield from _of_source(source, listed, kind)


def of_unlabelled(source: Source, listed: set[str], kind: FileKind) -> Iterator[str]:
    if others := [name for name in source.names if name not in listed and not _is_notice(name)]:
        yield _not_read(others, kind)
    yield from _of_source(source, listed, kind)


def beside_table(table: str, neighbours: list[str], entries: list[Entry], kind: FileKind) -> Iterator[str]:
    """The notes for a table that is itself the data. `neighbours` lie beside it or beside its files."""
    listed = {table, *(entry.name for entry in entries)}
    unused = [name for name in neighbours if name not in listed]
    yield from _unlisted(unused, [table], kind)
    alike = [name for name in unused if "/" not in name and _suffix(name) == _suffix(table)]
    if split_of_table(table) and (splits := list(filter(split_of_table, alike))):
        yield f"Read only {table}. To use {few(splits)} for the other splits, give their folder as the data."


def of_other_kinds(source: Source, entries: list[Entry], others: Sequence[FileKind]) -> Iterator[str]:
    listed = {entry.name for entry in entries}
    unused = [name for name in source.names if name not in listed and _suffix(name) not in _PAPERWORK]
    for other in others:
        if sum(map(other.owns, unused)) > len(listed):
            yield f"To train on the {other.file}s instead, set input.kind={other.name}."


def possible_causes(source: Source, kind: FileKind, others: Sequence[FileKind]) -> Iterator[str]:
    """What the owner of data that is refused may have taken for a part of it."""
    if spreadsheets := [name for name in source.names if _suffix(name) in _SPREADSHEETS]:
        yield f"If {few(spreadsheets)} holds the labels, save it beside itself as 'CSV UTF-8'."
    if bare := [name for name in source.names if not _suffix(name) and not _is_notice(name)]:
        yield f"Left out {counted(bare, 'file')} with no suffix: {few(bare, 3)}."
    yield from _of_source(source, set(), kind)
    names = [name for name in source.names if _suffix(name) not in (*_PAPERWORK, *TABLE_SUFFIXES)]
    if mixed := [f"{other.file}s" for other in others if any(map(other.owns, names))]:
        yield f"It holds a mix of {kind.file}s and {' and '.join(mixed)}, and a model takes one kind."


def by_suffix(names: list[str]) -> str:
    tally = Counter(_suffix(name) or "with no suffix" for name in names)
    return few(f"{count:,} {suffix}" for suffix, count in tally.most_common())


def _unlisted(unused: list[str], read: list[str], kind: FileKind) -> Iterator[str]:
    if unlisted := list(filter(kind.owns, unused)):
        yield f"Left out {counted(unlisted, kind.file)} with no label in {few(read)}: {few(unlisted)}."


def _other_files(unused: list[str], class_folders: set[str], kind: FileKind) -> Iterator[str]:
    """A README is no loss. A PDF among a class's files may be one."""
    others, lists = [], []
    for name in unused:
        if kind.owns(name) or _is_notice(name):
            continue
        paperwork = _suffix(name) in _PAPERWORK
        if not paperwork or posixpath.dirname(name) in class_folders:
            others.append(name)
        elif split_of_table(posixpath.basename(name)) and _suffix(name) in (".txt", ".json"):
            lists.append(name)
    if others:
        yield _not_read(others, kind)
    if lists:
        yield f"Did not read {few(lists)}. To keep a split, use folders named train, val and test, or a CSV."


def _not_read(names: list[str], kind: FileKind) -> str:
    why = "that cannot serve as" if kind.foreign.intersection(names) else "without the suffix of"
    return (
        f"Left out {counted(names, 'file')} {why} any {kind.file} that we read "
        f"({by_suffix(names)}): {few(names)}."
    )


def _of_source(source: Source, listed: set[str], kind: FileKind) -> Iterator[str]:
    if hidden := [name for name in source.hidden if kind.owns(name) and name not in listed]:
        yield (
            f"Left out {counted(hidden, kind.file)} hidden by a dot at the start of a file's or a folder's "
            f"name: {few(hidden)}."
        )
    if repeated := [name for name in source.repeated if name in listed]:
        yield (
            f"Left out {counted(repeated, kind.file)} that a later one of the same name replaces in the "
            f"archive: {few(repeated)}."
        )
    for link in source.links_above:
        if reached := sorted(name for name in listed if name.startswith(f"{link}/")):
            yield (
                f"{link} is a link to a folder above it, and brings in {counted(reached, kind.file)} from "
                f"elsewhere: {few(reached, 3)}. Delete the link unless they belong there."
            )


def _is_notice(name: str) -> bool:
    return posixpath.basename(name).partition(".")[0].lower() in _NOTICES


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _folders_of(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names}


def _with_parents(folders: set[str]) -> set[str]:
    paths = [folder.split("/") for folder in folders if folder]
    return {"/".join(parts[: depth + 1]) for parts in paths for depth in range(len(parts))}
