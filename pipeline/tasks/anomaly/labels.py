"""Normal files to learn from, and faults that only ever score."""

import posixpath

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.labelling import Files, Labelled, by_layout
from stm32_export.errors import Error

_MEANT = ("good", "normal", "ok")  # as the only class to train on, one of these asks for this task
_NORMAL = (*_MEANT, "healthy", "nominal", "")
_UNNAMED = "normal"


def is_meant(files: Files) -> bool:
    try:
        trained = list(filter(None, _trained(_by_layout(files).entries)))
    except Error:
        return False
    return len(trained) == 1 and trained[0].casefold() in _MEANT


def label(files: Files) -> Labelled:
    """The classes are the normal states. Where one is named as normal, all the others are faults."""
    labelled = _by_layout(files)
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


def _by_layout(files: Files) -> Labelled:
    """A classifier's layout takes a lone folder for a wrapper, where here its name says normal or faulty."""
    labelled = by_layout(files, one_class=True)
    entries = list(map(_by_normal_name, _beside_loose_ones(labelled.entries, files.source.path.name)))
    trained = (entry for entry in entries if entry.split in (None, "train"))
    known = {folder: entry.label for entry in trained for folder in entry.name.split("/")[:-1]}
    return labelled._replace(entries=[_by_training(entry, known) for entry in entries])


def _beside_loose_ones(entries: list[Entry], root: str) -> list[Entry]:
    """Beside files that lie right in good/, a folder is more of the same, and no fault."""
    homes = {posixpath.dirname(entry.name) for entry in entries if not entry.label}
    home = min(homes, default="", key=len)
    name = posixpath.basename(home) or root
    if not (homes and name and is_normal(name, [])):
        return entries
    return [
        entry._replace(label=name)
        if entry.split != "test" and f"/{entry.name}".startswith(posixpath.join("/", home, ""))
        else entry
        for entry in entries
    ]


def _above_label(entry: Entry) -> list[str]:
    """The folders between its split's and the one that gave its label."""
    folders = entry.name.split("/")[:-1]
    first = next((at + 1 for at, folder in enumerate(folders) if split_named(folder)), len(folders))
    return folders[first : folders.index(entry.label, first)] if entry.label in folders[first:] else []


def _by_normal_name(entry: Entry) -> Entry:
    """test/good/day1/ is good."""
    names = (folder for folder in _above_label(entry) if is_normal(folder, []))
    return entry._replace(label=next(names, entry.label))


def _by_training(entry: Entry, known: dict[str, str]) -> Entry:
    """Beside train/good/slow/, test/slow/ is good, and test/bent/slow/ is bent."""
    if entry.split in (None, "train") or entry.label not in known or is_normal(entry.label, []):
        return entry
    others = (folder for folder in _above_label(entry) if folder not in known)
    return entry._replace(label=next(others, known[entry.label]))


def _trained(entries: list[Entry]) -> list[str]:
    return sorted({entry.label for entry in entries if entry.split in (None, "train")})
