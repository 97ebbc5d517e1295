"""Labels kept beside the images: a table as a spreadsheet or Roboflow saves it, or Edge Impulse's JSON."""

import json
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import PureWindowsPath

from pipeline.data.entry import Entry, few, is_image, split_named
from pipeline.data.sources import Source
from pipeline.data.tables import parse_table
from stm32_export.errors import Error

TABLE_SUFFIXES = (".csv", ".tsv")


def read_tables(source: Source, tables: list[str]) -> list[Entry]:
    finder = _Finder(source)
    entries = []
    for table in tables:
        where, folder = str(source.path / table), posixpath.dirname(table)
        # A lone train.csv is simply all the data.
        split = split_of_table(table) if len(tables) > 1 else None
        rows = parse_table(_text(source, table), where)
        names_splits = any(row.split for row in rows)
        for row in rows:
            name = finder.find(row.file, folder, split, f"{where}, line {row.line}")
            by_folder = None if names_splits else _split_of_folders(name, row.label)
            entries.append(Entry(name, row.label, row.split or split or by_folder))
    missing = [entry.name for entry in entries if not source.has(entry.name)]
    if len(missing) > len(entries) / 2:  # a few are left for the list of unreadable files
        raise Error(
            f"Most files in {source.path / tables[0]} do not exist: {few(missing)}. "
            "Write their paths relative to the table."
        )
    return list(dict.fromkeys(entries))


def split_of_table(name: str) -> str | None:
    """The split in `train.csv`, `test_labels.csv` or `valid/_classes.csv`."""
    words = re.split(r"[ _.-]", posixpath.basename(name))
    return next(filter(None, map(split_named, words)), None) or _split_of_folders(name)


def read_edge_impulse(source: Source, files: list[str], notes: list[str]) -> list[Entry]:
    """An export has an info.labels at its top, in each split, or both."""
    finder = _Finder(source)
    entries: dict[str, Entry] = {}
    unlabelled = set()
    for file in files:
        where = str(source.path / file)
        try:
            for item in json.loads(_text(source, file))["files"]:
                name = finder.find(item["path"], posixpath.dirname(file), None, where)
                if item.get("boundingBoxes"):
                    raise Error(
                        f"{where} has bounding boxes, but we classify whole images. "
                        "Export a project whose labelling method is one label per data item."
                    )
                if item["label"]["type"] == "label":
                    split = split_named(item.get("category", ""))
                    entries[name] = Entry(name, str(item["label"]["label"]), split)
                else:
                    unlabelled.add(name)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Error(f"{where} is not an Edge Impulse label file ({error!r}). Export it again.") from error
    if unlabelled:
        notes.append(f"Left out images that have no label: {few(sorted(unlabelled))}.")
    return list(entries.values())


class _Finder:
    """Finds the file that a row means, though it may lack its folder or suffix or come from another PC."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def find(self, written: str, folder: str, split: str | None, where: str) -> str:
        path = written.replace("\\", "/")
        name = posixpath.normpath(posixpath.join(folder, path))
        name = name.removeprefix(f"{self._source.path.as_posix()}/")
        if self._source.has(name):
            return name
        path = "/" + _folded(posixpath.normpath(path)).lstrip("/")
        namesakes = self._by_file_name.get(posixpath.basename(path), [])
        matches = [match for match in namesakes if _same_place(match.removeprefix(f"{folder}/"), path)]
        best = [match for match in matches if split and _split_of_folders(match) == split] or matches
        if len(best) > 1:
            raise Error(f"{where}: '{written}' could be any of {few(best)}. Write the whole path.")
        return best[0] if best else name

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in filter(is_image, self._source.names):
            file_name = _folded(posixpath.basename(name))
            index[file_name].append(name)
            index[file_name.rpartition(".")[0]].append(name)
        return index


def _same_place(name: str, path: str) -> bool:
    """Either may lack the other's outer folders, but train/cat/1.jpg is never test/cat/1.jpg."""
    pairs = zip(_folded(name).split("/")[-2::-1], path.split("/")[-2:0:-1], strict=False)
    return all(ours == theirs for ours, theirs in pairs)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _split_of_folders(name: str, label: str = "") -> str | None:
    """Folders outside the data, such as /home/dev, say nothing; nor does that of a class named `valid`."""
    if PureWindowsPath(name[:3]).anchor or name.startswith("../"):
        return None
    folders = [folder for folder in name.split("/")[:-1] if folder.casefold() != label.casefold()]
    return next(filter(None, map(split_named, folders)), None)


def _text(source: Source, name: str) -> str:
    try:
        return source.read(name).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Error(f"{source.path / name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise Error(f"Cannot read {source.path / name}: {error.strerror or error}.") from error
