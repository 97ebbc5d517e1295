"""Labels kept beside the files: a table as a spreadsheet or Roboflow saves it, or Edge Impulse's JSON."""

import json
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import PureWindowsPath

from pipeline.data.entry import Entry, counted, few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.placeholders import HEAD_BYTES, placeholder
from pipeline.data.rows import escaped
from pipeline.data.sources import Source
from pipeline.data.tables import parse_table
from stm32_export.errors import Error

TABLE_SUFFIXES = (".csv", ".tsv")

_Index = dict[tuple[str, ...], list[str]]  # a file's name and then its folders, inside out -> files


def read_tables(source: Source, tables: list[str], kind: FileKind, notes: list[str]) -> list[Entry]:
    finder = _Finder(source, kind)
    entries = []
    labels: dict[str, str] = {}
    for table in tables:
        where, folder = str(source.path / table), posixpath.dirname(table)
        # A lone train.csv is simply all the data.
        split = split_of_table(table) if len(tables) > 1 else None
        rows = parse_table(read_text(source, table), where, kind, notes)
        names_splits = any(row.split for row in rows)
        for row in rows:
            name = finder.find(row.file, folder, split, f"{where}, line {row.line}")
            if (first := labels.setdefault(name, row.label)) != row.label:
                both = escaped(f"'{row.file}' is labelled {row.label}, and before that {first}")
                raise Error(f"{where}, line {row.line}: {both}. Give each file one class.")
            by_folder = None if names_splits else split_of_folders(name, row.label)
            entries.append(Entry(name, row.label, row.split or split or by_folder, group=row.group))
    missing = [entry.name for entry in entries if not source.has(entry.name)]
    if len(missing) > len(entries) / 2:  # a few are left for the list of unreadable files
        raise Error(
            f"Most files in {source.path / tables[0]} do not exist: {few(missing)}. "
            "Write their paths relative to the table."
        )
    rows_of = Counter(entries)
    if repeated := [entry.name for entry, count in rows_of.items() if count > 1]:
        notes.append(f"Took {counted(repeated, kind.file)} once, though in several rows: {few(repeated)}.")
    in_folders = {bool(entry.split) for entry in entries if split_of_folders(entry.name, entry.label)}
    if in_folders == {True} and (rest := [entry.name for entry in rows_of if not entry.split]):
        notes.append(
            f"Took {counted(rest, kind.file)} outside train, val and test for training data: {few(rest)}."
        )
    return list(rows_of)


def split_of_table(name: str) -> str | None:
    """The split in `train.csv`, `test_labels.csv` or `valid/_classes.csv`."""
    words = re.split(r"[ _.-]", posixpath.basename(name))
    return next(filter(None, map(split_named, words)), None) or split_of_folders(name)


def read_edge_impulse(source: Source, files: list[str], kind: FileKind, notes: list[str]) -> list[Entry]:
    """An export has an info.labels at its top, in each split, or both."""
    finder = _Finder(source, kind)
    entries: dict[str, Entry] = {}
    relabelled = []
    for file in files:
        where = str(source.path / file)
        try:
            for item in json.loads(read_text(source, file))["files"]:
                name = finder.find(item["path"], posixpath.dirname(file), None, where)
                if item.get("boundingBoxes"):
                    raise Error(
                        f"{where} has bounding boxes, so set task=find. To classify whole images, "
                        "export a project whose labelling method is one label per data item."
                    )
                if item["label"]["type"] == "label":
                    split = split_named(item.get("category", ""))
                    entry = Entry(name, str(item["label"]["label"]), split)
                    if entries.get(name, entry).label != entry.label:
                        relabelled.append(name)
                    entries[name] = entry
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Error(f"{where} is not an Edge Impulse label file ({error!r}). Export it again.") from error
    if relabelled:
        notes.append(
            f"Took the last of several labels for {counted(relabelled, kind.file)}: {few(relabelled)}."
        )
    return list(entries.values())


class _Finder:
    """Finds the file that a row means, though it may lack its folder or suffix or come from another PC."""

    def __init__(self, source: Source, kind: FileKind) -> None:
        source.refuse_garbled()
        self._source, self._kind = source, kind
        self._indexes: dict[str, tuple[_Index, _Index]] = {}

    def find(self, written: str, folder: str, split: str | None, where: str) -> str:
        path = written.replace("\\", "/")
        name = posixpath.normpath(posixpath.join(folder, path))
        name = name.removeprefix(f"{self._source.path.as_posix()}/")
        if self._source.has(name):
            return name
        key = tuple(_folded(posixpath.normpath(path)).lstrip("/").split("/")[::-1])
        whole, endings = self._index(folder)
        # Either may lack the other's outer folders, but train/cat/1.jpg is never test/cat/1.jpg.
        shorter = [match for length in range(1, len(key)) for match in whole.get(key[:length], [])]
        matches = endings.get(key, []) + shorter
        best = [match for match in matches if split and split_of_folders(match) == split] or matches
        if len(best) > 1:
            raise Error(f"{where}: '{written}' could be any of {few(best)}. Write the whole path.")
        return best[0] if best else name

    def _index(self, folder: str) -> tuple[_Index, _Index]:
        """The files by their whole path from `folder`, and by every ending of that path."""
        if folder not in self._indexes:
            whole, endings = self._indexes[folder] = defaultdict(list), defaultdict(list)
            for name in filter(self._kind.owns, self._source.names):
                file_name, *folders = _folded(name.removeprefix(f"{folder}/")).split("/")[::-1]
                for spelling in (file_name, file_name.rpartition(".")[0]):
                    whole[spelling, *folders].append(name)
                    for depth in range(len(folders) + 1):
                        endings[spelling, *folders[:depth]].append(name)
        return self._indexes[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def split_of_folders(name: str, label: str = "") -> str | None:
    """Folders outside the data, such as /home/dev, say nothing; nor does that of a class named `valid`."""
    if PureWindowsPath(name[:3]).anchor or name.startswith("../"):
        return None
    folders = [folder for folder in name.split("/")[:-1] if folder.casefold() != label.casefold()]
    return next(filter(None, map(split_named, folders)), None)


def read_text(source: Source, name: str) -> str:
    try:
        content = source.read(name)
        if found := placeholder(content[:HEAD_BYTES]):
            raise Error(f"{source.path / name} is {found}.")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"{source.path / name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise Error(f"Cannot read {source.path / name}: {error.strerror or error}.") from error
