"""What only recordings need of a listing: a look inside."""

import posixpath
import re

from pipeline.data.file_kind import FileKind
from pipeline.data.label_files import TABLE_SUFFIXES
from pipeline.data.sources import Source
from pipeline.inputs.kinds import KINDS

_ID_HEADING = re.compile(rb"\b(id|name)\b", re.IGNORECASE)


def looked_into(source: Source, names: list[str], kind: FileKind) -> FileKind:
    """`kind` without those of `names` that only have its suffix, and with the labels in its logs' rows."""
    foreign, damaged, labels = set(), set(), {}
    doubtful = [
        name for name in names if kind.owns(name) and name.lower().endswith((".json", *TABLE_SUFFIXES))
    ]
    if not doubtful:
        return kind
    # NumPy is slow to import.
    from pipeline.inputs.motion.recognizing import is_one_sensor, is_sound, labels_of_log
    from pipeline.inputs.signal.recording import Unreadable

    stems, extras = _stems(names), beside_sensors(doubtful)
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
    parts = frozenset(extras.union(filter(is_one_sensor, doubtful)))
    return kind._replace(foreign=frozenset(foreign), parts=parts, labels_within=labels)


def beside_sensors(names: list[str]) -> set[str]:
    """The notes and the slow sensors in Sensor Logger's folders, each of which is one recording."""
    takes = {posixpath.dirname(name) for name in names if posixpath.basename(name) == "Metadata.csv"}
    if not takes:
        return set()
    from pipeline.inputs.motion.recognizing import is_one_sensor

    takes &= {posixpath.dirname(name) for name in names if is_one_sensor(name)}
    return {name for name in names if posixpath.dirname(name) in takes and not is_one_sensor(name)}


def is_log(source: Source, table: str, kind: FileKind) -> bool:
    """Whether a table that was given as the data is a log, and not a list of files with their labels."""
    from pipeline.inputs.motion.recognizing import labels_of_log, reads_as_log  # NumPy is slow to import

    if not kind.labels_within:
        return source.has(table) and reads_as_log(table, source.read(table))
    content = source.read(table)
    # Ids may be the names of files anywhere under the table's folder.
    return not _ID_HEADING.search(content[:1000]) or bool(labels_of_log(table, content, _stems(source.names)))


def _stems(names: list[str]) -> set[str]:
    return {posixpath.splitext(posixpath.basename(name))[0] for name in names}
