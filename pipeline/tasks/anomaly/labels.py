"""Normal files to learn from, and faults that only ever score."""

import posixpath

from pipeline.data.entry import Entry, few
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
    """Beside files that lie right in good/, a folder is more of the same, and no fault."""
    labelled = by_layout(files, one_class=True)
    homes = {posixpath.dirname(entry.name) for entry in labelled.entries if not entry.label}
    home = min(homes, default="", key=len)
    name = posixpath.basename(home) or files.source.path.name
    if not homes or name.casefold() not in _MEANT:
        return labelled
    entries = [
        entry._replace(label=name)
        if entry.split != "test" and f"/{entry.name}".startswith(posixpath.join("/", home, ""))
        else entry
        for entry in labelled.entries
    ]
    return labelled._replace(entries=entries)


def _trained(entries: list[Entry]) -> list[str]:
    return sorted({entry.label for entry in entries if entry.split in (None, "train")})
