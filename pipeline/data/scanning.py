"""Makes a listing, and keeps it until a file's size or times change."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.cache import Cache
from pipeline.data.entry import Entry
from pipeline.data.labelling import Labelled
from pipeline.data.listing import Listing, content_digest, is_packed, open_source
from pipeline.data.sources import Folder, Source

_CACHE_VERSION = 9  # it goes up when the same files would be listed otherwise


class Found(NamedTuple):
    labelled: Labelled
    kind: str
    task: str
    reading: dict[str, str]


class _Known(NamedTuple):
    entries: list[Entry]
    classes: list[str]
    notes: list[str]
    kind: str
    task: str
    reading: dict[str, str]
    stamps: dict[str, str | None]
    surroundings: list[str]


def scanned(
    path: Path,
    find: Callable[[Source, str | None], Found],
    settings: object,
    cache: Path | None,
    run: Path | None,
) -> Listing:
    """`find` gets the source, and the file in it that `path` names. `settings` are all else that it uses."""
    key, packed = ["listing", _CACHE_VERSION, str(path), settings], is_packed(path, run)
    known = Cache(cache).get(key, _Known) or _Known([], [], [], "", "", {}, {}, [])
    folder = Folder(path if path.is_dir() else path.parent, run)
    watched = folder.stamps(folder.names if path.is_dir() else [path.name])

    def marks(entries: list[Entry]) -> tuple[dict[str, str | None], list[str]]:
        """The stamps of the files, which a table can name anywhere, and what else the notes depend on."""
        names = [] if packed else [entry.name for entry in entries if entry.name not in watched]
        around = [*folder.folders, *folder.runs, *folder.hidden]
        return watched | folder.stamps(names), around or folder.neighbours(names and [path.name, *names])

    settled = all(known.stamps.values()) and (packed or all(entry.digest for entry in known.entries))
    if not settled or marks(known.entries) != (known.stamps, known.surroundings):
        with folder if path.is_dir() and not packed else open_source(path, run) as source:
            (entries, notes, classes), kind, task, reading = find(
                source, None if source.path == path else path.name
            )
            stamps, surroundings = marks(entries)
            same = {name for name, stamp in known.stamps.items() if stamp and stamp == stamps.get(name)}
            entries = _with_digests(
                source, entries, {e.name: e.digest for e in known.entries if e.name in same}
            )
        classes = classes or sorted({entry.label for entry in entries})
        known = _Known(entries, classes, notes, kind, task, reading, stamps, surroundings)
        Cache(cache).put(key, _Known, known)
    return Listing(path, known.entries, known.classes, known.notes, known.kind, known.task, known.reading)


def _with_digests(source: Source, entries: list[Entry], known: dict[str, str]) -> list[Entry]:
    for entry in source.in_reading_order(entries):
        if not known.get(entry.name):
            # The data stage lists what cannot be read.
            with suppress(OSError), source.open(entry.name) as file:
                known[entry.name] = content_digest(file)
    return sorted((e._replace(digest=known.get(e.name, "")) for e in entries), key=lambda entry: entry[:2])
