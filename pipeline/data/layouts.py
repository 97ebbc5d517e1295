"""Works out how a folder or an archive gives its labels: by folders, by file names or by a label file."""

import posixpath
import re
from collections import defaultdict

from pipeline.data.entry import SPLITS, Entry, few, split_named
from pipeline.data.file_kind import FileKind
from pipeline.data.findings import by_suffix
from pipeline.data.label_files import (
    TABLE_SUFFIXES,
    read_edge_impulse,
    read_tables,
    split_of_folders,
    split_of_table,
)
from pipeline.data.left_out import left_out
from pipeline.data.own_labels import from_rows, from_stems
from pipeline.data.sources import Source
from stm32_export.errors import Error

_HOW = "Put each class in a folder of its own (data/cat/, data/dog/), or give a CSV of file and label."
_DETECTION_FILES = {"_annotations.coco.json", "_annotations.csv", "_annotations.txt", "bounding_boxes.labels"}
_ROBOFLOW_MASK = re.compile(r"\.rf\.\w+_mask\.png$")
_TAKE = re.compile(r"(take|trial|run|rep|rec|recording|session)[ _-]?\d+|\d{4}[\d _-]{4,}", re.IGNORECASE)
_OCCASION = re.compile(
    r"(day|week|batch|lot|part)[ _-]?\d+|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|morning|afternoon|evening|more",
    re.IGNORECASE,
)

Groups = dict[str, list[str]]  # a folder's name -> the names of the files anywhere under it


class _NoClassFolders(Error):
    """The folders give no labels, though a table beside them may."""


def find_entries(
    source: Source, kind: FileKind, notes: list[str], one_class: bool
) -> tuple[list[Entry], str]:
    """The labelled files of one kind, and where their labels are from. `notes` gets what is left out."""
    where = str(source.path)
    files: list[str] = []
    others: list[str] = []
    for name in source.names:
        (files if kind.owns(name) else others).append(name)
    if not files:
        only = f", only {by_suffix(others)}" if others else ""
        raise Error(f"{source.path} holds no {kind.file}s{only}. {_HOW}")

    if kind.within and (entries := from_rows(kind, _outer_labels(files, where, kind), where)):
        read = list(kind.within)
    elif read := [name for name in others if posixpath.basename(name) == "info.labels"]:
        entries = read_edge_impulse(source, read, kind, notes)
    elif read := [name for name in others if posixpath.basename(name) == "_classes.csv"]:
        _refuse("a segmentation", [name for name in files if _ROBOFLOW_MASK.search(name)], source)
        entries = read_tables(source, read, kind, notes)
    else:
        _refuse("an object-detection", _box_files(files, others), source)
        tables = [name for name in others if name.lower().endswith(TABLE_SUFFIXES) and name not in kind.parts]
        try:
            entries = _from_folders(files, where, kind, one_class and not tables)
        except _NoClassFolders:
            if tables:
                read = _tables_to_read(source, tables)
                entries = read_tables(source, read, kind, notes)
            elif not (kind.named_for_class and (entries := from_stems(files, kind))):
                raise
    by_folders = all(entry.label in ("", *entry.name.split("/")[:-1]) for entry in entries)
    if not by_folders:
        source.refuse_garbled()
    lists = [] if any(entry.split for entry in entries) else _split_lists(source, others, entries)
    notes += left_out(source, entries, kind, read, lists)
    if read and not kind.within:
        return entries, few(read, 3)
    return entries, "the folders' names" if by_folders else columns_of(kind) or "the files' names"


def _split_lists(source: Source, others: list[str], entries: list[Entry]) -> list[str]:
    """Gives `entries` their splits from the likes of testing_list.txt, and returns the lists that it used."""

    def key(path: str) -> tuple[str, ...]:
        return tuple(posixpath.splitext(path.strip().replace("\\", "/"))[0].split("/")[-2:])

    lists = {name: split_of_table(posixpath.basename(name)) for name in others if name.endswith(".txt")}
    used, splits = [], dict[tuple[str, ...], str | None]()
    known = {key(entry.name) for entry in entries} if any(lists.values()) else set()
    for name in sorted(filter(lists.get, lists), key=lambda name: SPLITS.index(str(lists[name]))):
        keys = {key(line) for line in source.read(name).decode("utf-8-sig", "replace").splitlines() if line}
        if len(keys & known) > len(keys) / 2:
            used.append(name)
            splits |= dict.fromkeys(keys, lists[name])
    if used:
        entries[:] = [entry._replace(split=splits.get(key(entry.name))) for entry in entries]
    return used


def columns_of(kind: FileKind) -> str:
    columns = sorted({within.column for within in kind.within.values() if within.column})
    return f"the logs' column {few(columns)}, which input.label_column overrides" if columns else ""


def _outer_labels(files: list[str], where: str, kind: FileKind) -> list[Entry]:
    """Of logs, some of which have a column of labels or splits."""
    try:
        return _from_folders(files, where, kind)
    except _NoClassFolders:
        return [] if any(within.sure for within in kind.within.values()) else from_stems(files, kind)


def _refuse(task: str, signs: list[str], source: Source) -> None:
    if signs:
        raise Error(
            f"{source.path} is {task} dataset: it has {signs[0]}. To find objects by their boxes, set "
            f"task=find. To classify whole images, export it for classification. {_HOW}"
        )


def _box_files(images: list[str], others: list[str]) -> list[str]:
    """YOLO keeps the boxes of images/1.png in labels/1.txt."""
    parts = (f"/{name}".rpartition("/images/") for name in images)
    yolo = {
        f"{above}/labels/{posixpath.splitext(below)[0]}.txt"[1:] for above, found, below in parts if found
    }
    return [name for name in others if name in yolo or posixpath.basename(name) in _DETECTION_FILES]


def _tables_to_read(source: Source, tables: list[str]) -> list[str]:
    if len(tables) > 1 and "train" not in map(split_of_table, tables):
        raise Error(
            f"{source.path} has several tables: {few(tables)}. Give the one with the labels as the data, "
            "or name them train.csv, val.csv and test.csv."
        )
    return [name for name in tables if split_of_table(name)] or tables


def _from_folders(files: list[str], where: str, kind: FileKind, one_class: bool = False) -> list[Entry]:
    folders, _, depth = _unwrap(files, 0)
    splits = {name: split for name in folders if (split := split_named(name))}
    # Beside bus/ and car/, a train/ that holds only files is a class.
    if not splits or (len(splits) == 1 < len(folders) and not _group(folders[min(splits)], depth + 1)[0]):
        return _from_classes(files, 0, None, where, kind, one_class)
    if unknown := sorted(folders.keys() - splits.keys()):
        raise _NoClassFolders(
            f"{where} mixes split folders ({few(splits)}) with others ({few(unknown)}). "
            "Move the others into a split, or out of the data."
        )
    if len(set(splits.values())) < len(splits):
        raise Error(f"{where} has two folders for one split, among {few(sorted(splits))}. Merge them.")
    return [
        entry
        for name, split in splits.items()
        for entry in _from_classes(folders[name], depth + 1, split, f"{where}: {name}/", kind, one_class)
    ]


def _from_classes(
    files: list[str], depth: int, split: str | None, where: str, kind: FileKind, one_class: bool
) -> list[Entry]:
    if one_class and (mixed := _beside_folders(files, depth, split)):
        return mixed
    top = depth
    folders, strays, depth = _unwrap(files, depth)
    if not folders and one_class:
        return _of_one_class(files, strays[-1].split("/")[top:depth], split)
    if not folders:
        if entries := _from_file_names(files, split):
            return entries
        if split in (None, "train") or split_named(strays[-1].split("/")[depth - 1]):
            raise _NoClassFolders(
                f"{where} has its {kind.file}s all in one folder, and we need two classes or more. {_HOW} "
                "If all are normal, and it is to notice what is unusual, give TASK=anomaly or --task anomaly."
            )
        # A validation or test folder may well hold a single class.
        return [Entry(name, name.split("/")[depth - 1], split) for name in files if name.count("/") == depth]
    if one_class and len(strays) > max(1, len(files) / 10):
        raise _NoClassFolders(
            f"{where} has {kind.file}s beside its folders ({few(folders)}), and we cannot tell what they "
            f"are: {few(strays)}. Move them into a folder that names them, such as good/."
        )
    if len(strays) > len(files) / 2:
        raise _NoClassFolders(f"Most {kind.file}s of {where} are in no class folder: {few(strays)}. {_HOW}")

    inner = {label: _group(names, depth + 1) for label, names in folders.items()}
    subfolders = [set(groups) for groups, _ in inner.values()]
    if split is None and all(subfolders) and all(map(split_named, set.union(*subfolders))):  # cat/train/1.jpg
        return [
            Entry(name, label, split_named(subfolder))
            for label, (groups, loose) in inner.items()
            for subfolder, names in (groups | {"": loose}).items()
            for name in names
        ]
    mostly_deeper = sum(len(loose) for _, loose in inner.values()) < len(files) / 2
    if (
        mostly_deeper
        and len(shared := {name for name in set.intersection(*subfolders) if not _TAKE.fullmatch(name)}) > 1
    ):
        raise _NoClassFolders(
            f"In {where}, the classes could be {few(folders)}, or the folders inside each of those: "
            f"{few(sorted(shared))}. Keep one level of class folders, with only train/, val/ and test/ "
            "above it, or give a CSV of file and label."
        )
    return [Entry(name, label, split) for label, names in folders.items() for name in names]


def _beside_folders(files: list[str], top: int, split: str | None) -> list[Entry]:
    """Where loose files lie beside a single folder, they have no label, and that holds a class or several.

    Under a split's folder, the next one is a class with all that lies in it. So is one with day2/ in it.
    """
    depth = top
    folders, loose = _group(files, depth)
    while len(folders) == 1 and not loose:
        depth += 1
        folders, loose = _group(files, depth)
    if loose and folders and all(map(is_occasion, folders)):
        return _of_one_class(files, loose[0].split("/")[top:depth], split)
    if len(folders) != 1:
        return []
    classes, _, below = _unwrap(folders.popitem()[1], depth)
    if split:
        depth = below = top
    elif not classes:
        below = depth

    def label_of(name: str) -> str:
        parts = name.split("/")[:-1]
        return next((part for part in (*parts[below:], *parts[depth:below]) if not split_named(part)), "")

    return [Entry(name, label_of(name), split or split_of_folders(name)) for name in files]


def _of_one_class(files: list[str], around: list[str], split: str | None) -> list[Entry]:
    """The innermost of the folders `around` them names it, unless that is a split's."""
    label = next((folder for folder in reversed(around) if not split_named(folder)), "")
    return [Entry(name, label, split or split_of_folders(name)) for name in files]


def is_occasion(folder: str) -> bool:
    """Its name says when something was recorded, and not what."""
    return bool(_TAKE.fullmatch(folder) or _OCCASION.fullmatch(folder))


def _from_file_names(files: list[str], split: str | None) -> list[Entry]:
    """Edge Impulse's `cat.17.jpg`. Other names have dots too, so the labels must be words that recur."""
    parts = [posixpath.basename(name).split(".") for name in files]
    if not all(len(part) > 2 and part[0][:1].isalpha() and part[1] != "rf" for part in parts):
        return []
    if split in (None, "train") and not 2 <= len({part[0] for part in parts}) <= len(files) / 2:
        return []
    return [Entry(name, part[0], split) for name, part in zip(files, parts, strict=True)]


def _unwrap(files: list[str], depth: int) -> tuple[Groups, list[str], int]:
    """Go down through wrapper folders. Returns the folders there, the files in none, and the depth."""
    folders, strays = _group(files, depth)
    while len(folders) == 1:
        depth += 1
        folders, loose = _group(folders.popitem()[1], depth)
        strays += loose
    return folders, strays, depth


def _group(files: list[str], depth: int) -> tuple[Groups, list[str]]:
    folders: Groups = defaultdict(list)
    loose: list[str] = []
    for name in files:
        parts = name.split("/")
        (folders[parts[depth]] if len(parts) > depth + 1 else loose).append(name)
    return folders, loose
