"""Normal files to learn from, and faults that only ever score."""

import posixpath

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.labelling import Files, Labelled, by_layout
from pipeline.data.layouts import is_occasion
from stm32_export.errors import Error

_MEANT = ("good", "normal", "ok")  # as the only class to train on, one of these asks for this task
_NORMAL = (*_MEANT, "healthy", "nominal", "")
_UNNAMED = "normal"
_STRAYS = 0.1  # the share of the files that may lie beside good/


def is_meant(files: Files) -> bool:
    try:
        labelled = by_layout(files, one_class=True)
    except Error:
        return False
    names = {name for entry in labelled.entries for name in (entry.label, *_folders(entry))}
    if not any(is_normal(name, []) for name in names):  # as in most data, which then needs no closer look
        return False
    entries = _with_states(labelled, files).entries
    loose = sum(not entry.label and entry.split != "test" for entry in entries)
    trained = [name for name in _trained(entries) if name or loose > max(2, _STRAYS * len(entries))]
    return len(trained) == 1 and trained[0].casefold() in _MEANT


def label(files: Files) -> Labelled:
    """The classes are the normal states. Where one is named as normal, all the others are faults."""
    labelled = _with_states(by_layout(files, one_class=True), files)
    entries, notes = labelled.entries, labelled.notes
    trained, noun = _trained(entries), files.kind.file
    if not trained:
        raise Error(f"{files.where} has no {noun}s to train on. Put normal ones in train/good/.")
    states = [name for name in trained if name.casefold() in _NORMAL] or trained
    if len(states) > 1:
        notes.append(
            f"All of {few(name or _UNNAMED for name in states)} are learnt as normal. "
            "Faults belong in test/, or beside a folder named good."
        )
    faults = {entry.label for entry in entries if not is_normal(entry.label, states)}
    if moved := sorted({entry.label for entry in entries if entry.split != "test"} & faults):
        notes.append(f"The {noun}s of {few(moved)} are taken for faults, so they only score the model.")
    if states != [""] and any(entry.split == "test" and not entry.label for entry in entries):
        notes.append(f"The test {noun}s lie in no folder that names them, and are taken to be normal.")
    entries = [
        entry._replace(label=entry.label or _UNNAMED, split="test" if entry.label in faults else entry.split)
        for entry in entries
    ]
    return labelled._replace(entries=entries, classes=sorted({name or _UNNAMED for name in states}))


def is_normal(name: str, states: list[str]) -> bool:
    return name in states or name.casefold() in _NORMAL


def _with_states(labelled: Labelled, files: Files) -> Labelled:
    """A classifier's layout takes a lone folder for a wrapper, where here its name says normal or faulty."""
    _refuse_folders_in_a_normal_one(labelled.entries, files)
    # Folders that hold good/ itself, whatever they are called, only wrap it and its neighbours.
    wrappers = {tuple(_folders(entry)[:at]) for entry in labelled.entries for at in _normal_places(entry)}
    entries = [_by_normal_name(entry, wrappers) for entry in labelled.entries]
    trained = (entry for entry in entries if entry.split in (None, "train"))
    known = {folder: entry.label for entry in trained for folder in _folders(entry)}
    relabelled = [_by_training(entry, known) for entry in entries]
    if faults := sorted({entry.label for entry in set(relabelled) - set(entries)} - {*known.values()}):
        labelled.notes.append(
            f"{few(faults)} is taken for a fault, though its folders are named as normal states. "
            "If it is normal, move them up into the split's own folder."
        )
    return labelled._replace(entries=relabelled)


def _refuse_folders_in_a_normal_one(entries: list[Entry], files: Files) -> None:
    home = min((posixpath.dirname(entry.name) for entry in entries if not entry.label), default=None, key=len)
    name = home is not None and (posixpath.basename(home) or files.source.path.name)
    inside = {entry.label for entry in entries if entry.split is None and not is_normal(entry.label, [])}
    if name and is_normal(name, []) and inside:
        raise Error(
            f"{name} has {files.kind.file}s of its own beside {few(sorted(inside))}, which could be faults "
            "or more normal data. Move faults into a folder named test, and normal ones in with the others."
        )


def _folders(entry: Entry) -> list[str]:
    return entry.name.split("/")[:-1]


def _under_split(entry: Entry) -> range:
    """The places of the folders below its split's."""
    folders = _folders(entry)
    first = next((at + 1 for at, folder in enumerate(folders) if split_named(folder)), len(folders))
    return range(first, len(folders))


def _normal_places(entry: Entry) -> list[int]:
    return [at for at in _under_split(entry) if is_normal(_folders(entry)[at], [])]


def _by_normal_name(entry: Entry, wrappers: set[tuple[str, ...]]) -> Entry:
    """test/good/day1/ is good, and so is test/pump/good/."""
    folders = _folders(entry)
    names = (folders[at] for at in _normal_places(entry) if tuple(folders[: at + 1]) not in wrappers)
    return entry._replace(label=next(names, entry.label)) if entry.label in folders else entry


def _by_training(entry: Entry, known: dict[str, str]) -> Entry:
    """Beside train/good/slow/, test/slow/ and test/day2/slow/ are good, and test/bent/slow/ is bent."""
    if entry.split in (None, "train") or entry.label not in known or is_normal(entry.label, []):
        return entry
    folders = [_folders(entry)[at] for at in _under_split(entry)]
    above = folders[: folders.index(entry.label)] if entry.label in folders else []
    others = (folder for folder in above if folder not in known and not is_occasion(folder))
    return entry._replace(label=next(others, known[entry.label]))


def _trained(entries: list[Entry]) -> list[str]:
    return sorted({entry.label for entry in entries if entry.split in (None, "train")})
