"""Makes a listing, and keeps it until a file's size or times change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pipeline.cache import Cache
from pipeline.data.entry import Entry
from pipeline.data.listing import Listing, content_digest, is_packed, open_source
from pipeline.data.sources import Folder, Source

_CACHE_VERSION = 10  # it goes up when the same files would be listed otherwise


class _Known(NamedTuple):
    listing: Listing
    stamps: dict[str, str | None]
    surroundings: list[str]


def scanned(
    path: Path,
    find: Callable[[Source, str | None], Listing],
    settings: object,
    cache: Path | None,
    run: Path | None,
) -> Listing:
    """`find` gets the source, and the file in it that `path` names. `settings` are all else that it uses."""
    key, packed = ["listing", _CACHE_VERSION, str(path), settings], is_packed(path, run)
    known = Cache(cache).get(key, _Known) or _Known(Listing(path, [], [], []), {}, [])
    folder = Folder(path if path.is_dir() else path.parent, run)
    watched = folder.stamps(folder.names if path.is_dir() else [path.name])

    def marks(entries: list[Entry]) -> tuple[dict[str, str | None], list[str]]:
        """The stamps of the files, which a table can name anywhere, and what else the notes depend on."""
        names = [] if packed else [entry.name for entry in entries if entry.name not in watched]
        around = [*folder.folders, *folder.runs, *folder.hidden]
        return watched | folder.stamps(names), around or folder.neighbours(names and [path.name, *names])

    earlier = known.listing.entries
    settled = all(known.stamps.values()) and (packed or all(entry.digest for entry in earlier))
    if settled and marks(earlier) == known[1:]:
        return known.listing
    with folder if path.is_dir() and not packed else open_source(path, run) as source:
        listing = find(source, None if source.path == path else path.name)
        stamps, surroundings = marks(listing.entries)
        same = {name for name, stamp in known.stamps.items() if stamp and stamp == stamps.get(name)}
        digests = {entry.name: entry.digest for entry in earlier if entry.name in same}
        listing = replace(listing, entries=_with_digests(source, listing.entries, digests))
    Cache(cache).put(key, _Known, _Known(listing, stamps, surroundings))
    return listing


def _with_digests(source: Source, entries: list[Entry], known: dict[str, str]) -> list[Entry]:
    for entry in source.in_reading_order(entries):
        if not known.get(entry.name):
            # The data stage lists what cannot be read.
            with suppress(OSError), source.open(entry.name) as file:
                known[entry.name] = content_digest(file)
    return sorted((e._replace(digest=known.get(e.name, "")) for e in entries), key=lambda entry: entry[:2])
