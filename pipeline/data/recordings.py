"""What only recordings need of a listing: a look inside, and labels from their rows or their names."""

import posixpath
import re

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.label_files import TABLE_SUFFIXES, split_of_folders, split_of_table
from pipeline.data.sources import Source
from pipeline.inputs.kinds import KINDS, FileKind

_NUMBERED = re.compile(r"([^\W\d_].*?)[\s_.()\d-]*")
_FEW_CLASSES = 12  # so many files may well be a class each


def looked_into(source: Source, names: list[str], kind: FileKind) -> FileKind:
    """`kind` without those of `names` that only have its suffix, and with the labels in its logs' rows."""
    foreign, damaged, labels = set(), set(), {}
    doubtful = [
        name for name in names if kind.owns(name) and name.lower().endswith((".json", *TABLE_SUFFIXES))
    ]
    if not doubtful:
        return kind
    # NumPy is slow to import.
    from pipeline.inputs.motion.recognizing import is_sound, labels_of_log
    from pipeline.inputs.signal.recording import Unreadable

    stems = {posixpath.splitext(posixpath.basename(name))[0] for name in names}
    extras = beside_sensors(doubtful)
    for name in doubtful:
        try:
            if name in extras:
                foreign.add(name)
            elif name.lower().endswith(".json"):
                if is_sound(source.read(name)) is not (".wav" in kind.suffixes):
                    foreign.add(name)
            elif (found := labels_of_log(name, source.read(name), stems)) is None:
                foreign.add(name)
            elif found:
                labels[name] = found
        except (OSError, Unreadable):  # the data stage lists it with the other unreadable files
            damaged.add(name)
    # With no good log among them, they are rather the tables of the photos or sounds beside them.
    others = set(names) - set(doubtful)
    if damaged | foreign == set(doubtful) and any(any(map(other.owns, others)) for other in KINDS.values()):
        foreign |= damaged
    return kind._replace(foreign=frozenset(foreign), labels_within=labels)


def beside_sensors(names: list[str]) -> set[str]:
    """The notes and the slow sensors in Sensor Logger's folders, each of which is one recording."""
    takes = {posixpath.dirname(name) for name in names if posixpath.basename(name) == "Metadata.csv"}
    if not takes:
        return set()
    from pipeline.inputs.motion.recognizing import is_one_sensor

    takes &= {posixpath.dirname(name) for name in names if is_one_sensor(name)}
    return {name for name in names if posixpath.dirname(name) in takes and not is_one_sensor(name)}


def from_rows(kind: FileKind) -> list[Entry]:
    """An entry for each label of each log that has a column of them."""
    by_name = any(
        split_named(word) == "train" for name in kind.labels_within for word in re.split(r"[\W_]", name)
    )
    return [
        Entry(name, label, split_of_table(name) if by_name else split_of_folders(name))
        for name, labels in kind.labels_within.items()
        for label in labels
    ]


def from_stems(files: list[str], notes: list[str]) -> list[Entry]:
    """punch.csv and flex.csv, or yes_01.wav and no_01.wav. Empty if the names are not like that."""
    from pipeline.inputs.motion.recognizing import is_one_sensor

    matches = [_NUMBERED.fullmatch(posixpath.splitext(posixpath.basename(name))[0]) for name in files]
    labels = [match[1] for match in matches if match and not split_named(match[1])]
    if len(labels) < len(files) or any(map(is_one_sensor, files)):
        return []
    if not 2 <= len(set(labels)) <= max(_FEW_CLASSES, len(files) / 2):
        return []
    notes.append(f"Labels come from the files' names: {few(sorted(set(labels)), 12)}.")
    return [Entry(name, label, split_of_folders(name)) for name, label in zip(files, labels, strict=True)]
