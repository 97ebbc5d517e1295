"""What only recordings need of a listing: a look inside."""

import posixpath
import re

from pipeline.data.entry import Unreadable
from pipeline.data.file_kind import FileKind
from pipeline.data.label_files import TABLE_SUFFIXES
from pipeline.data.sources import Source
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.motion.takes import beside_sensors, take_names

_ID_HEADING = re.compile(rb"\b(id|name)\b", re.IGNORECASE)


def looked_into(source: Source, names: list[str], kind: FileKind) -> FileKind:
    """`kind` without those of `names` that only have its suffix, and with what its logs' rows say."""
    suffixes = tuple({".json", *TABLE_SUFFIXES}.intersection(kind.suffixes)) + kind.rare_suffixes
    if not (doubtful := [name for name in names if name.lower().endswith(suffixes)]):
        return kind
    # NumPy is slow to import.
    from pipeline.inputs.motion.recognizing import is_sound, within_log

    stems, extras = _stems(names), beside_sensors(doubtful)
    foreign, damaged, within = set(extras), set(), {}
    for name in doubtful:
        try:
            if name in extras:
                continue
            if name.lower().endswith(".json"):
                if is_sound(source.read(name)) is not (".wav" in kind.suffixes):
                    foreign.add(name)
            elif (found := within_log(name, source.read(name), stems, kind.label_column)) is None:
                foreign.add(name)
            elif found.parts:
                within[name] = found
        except (OSError, Unreadable):  # the data stage lists it with the other unreadable files
            damaged.add(name)
    # With no good log among them, they are rather the tables of the photos or sounds beside them.
    others = set(names) - set(doubtful)
    if damaged | foreign == set(doubtful) and any(any(map(other.owns, others)) for other in KINDS.values()):
        foreign |= damaged
    parts = dict.fromkeys(extras, "") | take_names([name for name in doubtful if name not in foreign])
    suffixes = kind.suffixes + kind.rare_suffixes
    return kind._replace(suffixes=suffixes, foreign=frozenset(foreign), parts=parts, within=within)


def is_log(source: Source, table: str, kind: FileKind) -> bool:
    """Whether a table that was given as the data is a log, and not a list of files with their labels."""
    from pipeline.inputs.motion.recognizing import reads_as_log, within_log  # NumPy is slow to import

    if not kind.within:
        return source.has(table) and reads_as_log(table, source.read(table))
    content = source.read(table)
    # Ids may be the names of files anywhere under the table's folder.
    return not _ID_HEADING.search(content[:1000]) or bool(
        within_log(table, content, _stems(source.names), kind.label_column)
    )


def _stems(names: list[str]) -> set[str]:
    return {posixpath.splitext(posixpath.basename(name))[0] for name in names}
