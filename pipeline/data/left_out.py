"""Accounts for all that the data holds and the listing does not use."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from pipeline.data.entry import Entry, few
from pipeline.data.file_kind import FileKind
from pipeline.data.findings import Cause, Finding, found, in_words, suffix_of
from pipeline.data.label_files import TABLE_SUFFIXES, split_of_folders, split_of_table
from pipeline.data.sources import Folder, Source

_PAPERWORK = {".txt", ".md", ".pdf", ".json", ".yaml", ".yml", ".py", ".ipynb", ".html"}
_SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_NOTICES = {"readme", "license", "licence", "copying", "credits", "makefile"}


def left_out(
    source: Source, entries: list[Entry], kind: FileKind, read: Sequence[str] = (), lists: Sequence[str] = ()
) -> list[str]:
    """Notes on a folder or archive. Its labels are in the files `read`, or else in its folders or names.

    `lists` gave its splits.
    """
    listed = {entry.name for entry in entries}
    unused = sorted(set(source.names) - listed - {*read, *lists})
    class_folders = set() if read else _folders_of(listed)
    findings = _of_source(source, listed, kind) + ([] if read else _of_folders(source, entries, unused, kind))
    for name in unused:
        suffix, among_samples = suffix_of(name), posixpath.dirname(name) in class_folders
        if kind.owns(name):
            cause = Cause.unlisted if read else Cause.stray
        elif suffix in TABLE_SUFFIXES and not among_samples and name not in kind.parts:
            cause = Cause.other_table if read else Cause.unread_table
        elif _is_notice(name):
            continue
        elif suffix not in _PAPERWORK or among_samples:  # a PDF among a class's files may be a loss
            cause = Cause.foreign if name in kind.foreign else Cause.other_suffix
        elif suffix in (".txt", ".json") and split_of_table(posixpath.basename(name)):
            cause = Cause.split_list
        else:
            continue
        findings.append(Finding(cause, name, few(read)))
    return in_words(findings, kind)


def beside_table(source: Folder, table: str, entries: list[Entry], kind: FileKind) -> list[str]:
    """Notes on a table that is itself the data, from the folders that hold it and its files."""
    listed = {table, *(entry.name for entry in entries)}
    unused = [name for name in source.neighbours(listed) if name not in listed]
    findings = found(Cause.unlisted, filter(kind.owns, unused), table)
    if split_of_table(table):
        alike = [name for name in unused if "/" not in name and suffix_of(name) == suffix_of(table)]
        findings += found(Cause.other_split, filter(split_of_table, alike), table)
    return in_words(findings, kind)


def of_other_kinds(source: Source, entries: list[Entry], others: Sequence[FileKind]) -> Iterator[str]:
    listed = {entry.name for entry in entries}
    unused = [name for name in source.names if name not in listed and suffix_of(name) not in _PAPERWORK]
    for other in others:
        if sum(map(other.owns, unused)) > len(listed):
            yield f"To train on the {other.file}s instead, set input.kind={other.name}."


def possible_causes(source: Source, kind: FileKind, others: Sequence[FileKind]) -> Iterator[str]:
    """What the owner of data that is refused may have taken for a part of it."""
    names = [name for name in source.names if suffix_of(name) not in (*_PAPERWORK, *TABLE_SUFFIXES)]
    findings = found(Cause.spreadsheet, (name for name in names if suffix_of(name) in _SPREADSHEETS))
    findings += found(Cause.no_suffix, (name for name in names if not (suffix_of(name) or _is_notice(name))))
    yield from in_words(findings + _of_source(source, set(), kind), kind)
    if mixed := [f"{other.file}s" for other in others if any(map(other.owns, names))]:
        yield f"It holds a mix of {kind.file}s and {' and '.join(mixed)}, and a model takes one kind."


def is_paperwork(name: str) -> bool:
    return suffix_of(name) in (".md", ".pdf", ".html") or _is_notice(name)


def _of_folders(source: Source, entries: list[Entry], unused: list[str], kind: FileKind) -> list[Finding]:
    """The folders that give no class, and those that look like splits and are none."""
    samples = [*(entry.name for entry in entries), *filter(kind.owns, unused + source.hidden), *kind.parts]
    occupied = _with_parents(_folders_of(samples) | set(source.runs))
    empty = _with_parents(_folders_of(unused) | set(source.folders)) - occupied
    findings = found(Cause.empty, (f"{name}/" for name in empty if posixpath.dirname(name) not in empty))

    unsplit = {(f"{posixpath.dirname(e.name)}/", e.label) for e in entries if e.label and not e.split}
    named = [folder for folder, label in unsplit if split_of_folders(folder, label)]
    # A train/ around all the data is only a wrapper.
    if named and not split_of_folders(posixpath.commonprefix([folder for folder, _ in unsplit])):
        findings += found(Cause.no_split, named)
    return findings


def _of_source(source: Source, listed: set[str], kind: FileKind) -> list[Finding]:
    findings = found(Cause.hidden, (name for name in source.hidden if kind.owns(name) and name not in listed))
    findings += found(Cause.replaced, (name for name in source.repeated if name in listed))
    for link in source.links_above:
        findings += found(Cause.linked, (name for name in listed if name.startswith(f"{link}/")), link)
    return findings


def _is_notice(name: str) -> bool:
    return posixpath.basename(name).partition(".")[0].lower() in _NOTICES


def _folders_of(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names}


def _with_parents(folders: set[str]) -> set[str]:
    paths = [folder.split("/") for folder in folders if folder]
    return {"/".join(parts[: depth + 1]) for parts in paths for depth in range(len(parts))}
