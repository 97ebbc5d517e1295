"""A wake word's data: recordings of each word, in a folder or a file that is named for it."""

import posixpath
from pathlib import Path

from pipeline.data.entry import few, split_named
from pipeline.data.labelling import Files, Labelled, by_layout
from pipeline.data.own_labels import from_stems
from pipeline.inputs.signal.peeking import idle_classes
from stm32_export.errors import Error


def label(files: Files) -> Labelled:
    labelled = by_layout(files, one_class=True)
    labels = {entry.label for entry in labelled.entries} - {""}
    idle = set(idle_classes(None, sorted(labels)))
    named = labels - idle
    if len(named) > 1 and any(not entry.label for entry in labelled.entries):
        raise Error(f"Some recordings of {files.where} are in no word's folder. Move each into one.")
    word = min(named, default=_own_name(files))
    entries = [entry._replace(label=entry.label or word) for entry in labelled.entries]
    trained = {entry.label for entry in entries if entry.split in (None, "train")}
    if untrained := sorted({entry.label for entry in entries} - trained - idle):
        raise Error(f"{files.where} has no recordings of {few(untrained)} to train on. Add some.")
    notes = list(labelled.notes)
    stems = {
        entry.label for entry in from_stems([one.name for one in entries if one.label == word], files.kind)
    }
    if not named and len(stems) > 1:
        notes.append(
            f"Took every recording for the one word '{word}'. If {few(sorted(stems))} are different words, "
            "put each in a folder of its own."
        )
    return labelled._replace(entries=entries, notes=notes)


def _own_name(files: Files) -> str:
    """Of the file, archive or folder that was given; a split's folder stands for the one around it."""
    if files.given:
        return posixpath.splitext(files.given)[0]
    path = Path(files.source.path)
    name = path.name if path.is_dir() else path.name.partition(".")[0]
    return (path.parent.name if split_named(name) else name) or "word"
