"""Tells which kind of input a dataset is made of."""

import posixpath
import re

from pipeline.data.file_kind import FileKind
from pipeline.data.label_files import TABLE_SUFFIXES, read_text
from pipeline.data.labelling import Files
from pipeline.data.sources import Source
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.recordings import is_log, looked_into
from stm32_export.errors import Error


def files_of(source: Source, given: str | None, wanted: str | None, label_column: str = "") -> Files:
    """`given` is the one file of `source` that was named as the data, and `wanted` is `input.kind`."""
    kinds = [KINDS[wanted]] if wanted else list(KINDS.values())
    if source.entries:
        if KINDS["image"] not in kinds:
            raise Error(
                f"{source.path} holds images, but input.kind is {wanted}. Unset it, or give other data."
            )
        return Files(source, KINDS["image"])
    kinds = [kind._replace(label_column=label_column) for kind in kinds]
    if given is None:
        kind = _of_folder(source, kinds)
        return Files(source, kind, other_kinds=[other for other in KINDS.values() if other.name != kind.name])
    for kind in (looked_into(source, [given], kind) for kind in kinds):
        if kind.owns(given) and (not given.lower().endswith(TABLE_SUFFIXES) or is_log(source, given, kind)):
            return Files(source, kind, given, is_sample=True)
    lists_files = given.lower().endswith((*TABLE_SUFFIXES, ".json"))
    return Files(source, _of_list(source, given, kinds) if lists_files else kinds[0], given)


def _of_folder(source: Source, kinds: list[FileKind]) -> FileKind:
    """The commonest, unless an earlier kind has folders of classes: photos often come with other files."""
    best, most = kinds[0], 0
    for kind in kinds:
        if most and sum(map(kind.owns, source.names)) <= most:
            continue
        kind = looked_into(source, source.names, kind)
        names = list(filter(kind.owns, source.names))
        if len(names) > most:
            best, most = kind, len(names)
            folders = {posixpath.dirname(name) for name in names} - {""}
            if len(set(map(posixpath.dirname, folders))) < len(folders):
                break
    return best


def _of_list(source: Source, table: str, kinds: list[FileKind]) -> FileKind:
    """That of most files which `table` names, with their suffixes or else without."""
    words = set(re.findall(r"[^\s,;|\"/\\]+", read_text(source, table)))
    if not any(kind.owns(word) for kind in kinds for word in words):
        words = {name for name in source.names if posixpath.splitext(posixpath.basename(name))[0] in words}
    return max(kinds, key=lambda kind: sum(map(kind.owns, words - {table})))
