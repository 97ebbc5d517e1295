"""Works out how a folder or an archive gives its labels: by folders, by file names or by a label file."""

import posixpath
import re
from collections import Counter, defaultdict

from pipeline.data.entry import Entry, few, is_image, split_named
from pipeline.data.label_files import TABLE_SUFFIXES, read_edge_impulse, read_tables, split_of_table
from pipeline.data.sources import Source
from stm32_export.errors import Error

_HOW = "Put each class in a folder of its own (photos/cat/1.jpg), or give a CSV of file and label."
_DETECTION_FILES = {"_annotations.coco.json", "_annotations.csv", "_annotations.txt", "bounding_boxes.labels"}
_ROBOFLOW_MASK = re.compile(r"\.rf\.\w+_mask\.png$")
_PAPERWORK = {"", "txt", "md", "pdf", "json", "yaml", "yml", "csv", "tsv", "labels", "py", "ipynb", "html"}

Groups = dict[str, list[str]]  # a folder's name -> the names of the images anywhere under it


class _NoClassFolders(Error):
    """The folders give no labels, though a table beside them may."""


def find_entries(source: Source, notes: list[str]) -> list[Entry]:
    """The labelled images of `source`. What is left out is explained in `notes`."""
    images: list[str] = []
    others: list[str] = []
    for name in source.names:
        (images if is_image(name) else others).append(name)
    kinds = Counter(posixpath.splitext(name)[1][1:].lower() for name in others)
    ignored = ", ".join(f"{count} .{kind}" for kind, count in kinds.most_common() if kind not in _PAPERWORK)
    if not images:
        raise Error(f"{source.path} holds no images{f', only {ignored}' if ignored else ''}. {_HOW}")
    if ignored:
        notes.append(f"Ignored files that are in no image format that we read: {ignored}.")

    if exports := [name for name in others if posixpath.basename(name) == "info.labels"]:
        return read_edge_impulse(source, exports, notes)
    if exports := [name for name in others if posixpath.basename(name) == "_classes.csv"]:
        _refuse("a segmentation", [name for name in images if _ROBOFLOW_MASK.search(name)], source)
        return read_tables(source, exports)
    _refuse("an object-detection", _box_files(images, others), source)
    tables = [name for name in others if name.lower().endswith(TABLE_SUFFIXES)]
    try:
        entries = _from_folders(images, str(source.path), notes)
    except _NoClassFolders:
        if not tables:
            raise
        return _from_tables(source, tables, notes)
    if tables:
        notes.append(f"Labels come from the folders or file names. To use {tables[0]}, give it as the data.")
    return entries


def _refuse(kind: str, signs: list[str], source: Source) -> None:
    if signs:
        raise Error(
            f"{source.path} is {kind} dataset: it has {signs[0]}. We classify whole images, "
            f"so export it for classification. {_HOW}"
        )


def _box_files(images: list[str], others: list[str]) -> list[str]:
    """YOLO keeps the boxes of images/1.png in labels/1.txt."""
    parts = (f"/{name}".rpartition("/images/") for name in images)
    yolo = {
        f"{above}/labels/{posixpath.splitext(below)[0]}.txt"[1:] for above, found, below in parts if found
    }
    return [name for name in others if name in yolo or posixpath.basename(name) in _DETECTION_FILES]


def _from_tables(source: Source, tables: list[str], notes: list[str]) -> list[Entry]:
    by_split = [name for name in tables if split_of_table(name)]
    if len(tables) > 1 and "train" not in map(split_of_table, tables):
        raise Error(
            f"{source.path} has several tables: {few(tables)}. Give the one with the labels as the data, "
            "or name them train.csv, val.csv and test.csv."
        )
    if by_split and (unread := [name for name in tables if name not in by_split]):
        notes.append(f"Left out tables that are named for no split: {few(unread)}.")
    return read_tables(source, by_split or tables)


def _from_folders(images: list[str], where: str, notes: list[str]) -> list[Entry]:
    folders, strays, depth = _unwrap(images, 0)
    splits = {name: split for name in folders if (split := split_named(name))}
    # Beside bus/ and car/, a train/ that holds only images is a class.
    if not splits or (len(splits) == 1 < len(folders) and not _group(folders[min(splits)], depth + 1)[0]):
        return _from_classes(images, 0, None, where, notes)
    if unknown := sorted(folders.keys() - splits.keys()):
        raise _NoClassFolders(
            f"{where} mixes split folders ({few(splits)}) with others ({few(unknown)}). "
            "Move the others into a split, or out of the data."
        )
    if len(set(splits.values())) < len(splits):
        raise Error(f"{where} has two folders for one split, among {few(sorted(splits))}. Merge them.")
    entries = [
        entry
        for name, split in splits.items()
        for entry in _from_classes(folders[name], depth + 1, split, f"{where}: {name}/", notes)
    ]
    _note_strays(strays, notes)
    return entries


def _from_classes(
    images: list[str], depth: int, split: str | None, where: str, notes: list[str]
) -> list[Entry]:
    folders, strays, depth = _unwrap(images, depth)
    if not folders:
        if entries := _from_file_names(images, split):
            return entries
        if split in (None, "train") or split_named(strays[-1].split("/")[depth - 1]):
            raise _NoClassFolders(
                f"{where} has its images all in one folder, and we need two classes or more. {_HOW}"
            )
        # A validation or test folder may well hold a single class.
        _note_strays([name for name in images if name.count("/") < depth], notes)
        return [Entry(name, name.split("/")[depth - 1], split) for name in images if name.count("/") == depth]
    if len(strays) > len(images) / 2:
        raise _NoClassFolders(f"Most images of {where} are in no class folder: {few(strays)}. {_HOW}")
    _note_strays(strays, notes)

    inner = {label: _group(names, depth + 1) for label, names in folders.items()}
    subfolders = [set(groups) for groups, _ in inner.values()]
    if split is None and all(subfolders) and all(map(split_named, set.union(*subfolders))):  # cat/train/1.jpg
        return [
            Entry(name, label, split_named(subfolder))
            for label, (groups, loose) in inner.items()
            for subfolder, names in (groups | {"": loose}).items()
            for name in names
        ]
    mostly_deeper = sum(len(loose) for _, loose in inner.values()) < len(images) / 2
    if mostly_deeper and len(shared := set.intersection(*subfolders)) > 1:
        raise _NoClassFolders(
            f"In {where}, the classes could be {few(folders)}, or the folders inside each of those: "
            f"{few(sorted(shared))}. Keep one level of class folders, with only train/, val/ and test/ "
            "above it, or give a CSV of file and label."
        )
    return [Entry(name, label, split) for label, names in folders.items() for name in names]


def _from_file_names(images: list[str], split: str | None) -> list[Entry]:
    """Edge Impulse's `cat.17.jpg`. Other names have dots too, so the labels must be words that recur."""
    parts = [posixpath.basename(name).split(".") for name in images]
    if not all(len(part) > 2 and part[0][:1].isalpha() and part[1] != "rf" for part in parts):
        return []
    if split in (None, "train") and not 2 <= len({part[0] for part in parts}) <= len(images) / 2:
        return []
    return [Entry(name, part[0], split) for name, part in zip(images, parts, strict=True)]


def _unwrap(images: list[str], depth: int) -> tuple[Groups, list[str], int]:
    """Go down through wrapper folders. Returns the folders there, the images in none, and the depth."""
    folders, strays = _group(images, depth)
    while len(folders) == 1:
        depth += 1
        folders, loose = _group(folders.popitem()[1], depth)
        strays += loose
    return folders, strays, depth


def _group(images: list[str], depth: int) -> tuple[Groups, list[str]]:
    folders: Groups = defaultdict(list)
    loose: list[str] = []
    for name in images:
        parts = name.split("/")
        (folders[parts[depth]] if len(parts) > depth + 1 else loose).append(name)
    return folders, loose


def _note_strays(strays: list[str], notes: list[str]) -> None:
    if strays:
        notes.append(f"Left out images that are in no class folder: {few(strays)}.")
