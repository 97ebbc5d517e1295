"""What a dataset holds, found without decoding it. Every command lists its data, so this is quick."""

import json
import os
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from statistics import median_low
from typing import Any

from pipeline.data.class_names import settle_labels
from pipeline.data.entry import Entry, few
from pipeline.data.label_files import TABLE_SUFFIXES, read_tables
from pipeline.data.layouts import find_entries
from pipeline.data.sources import Folder, Source, Tar, Zip
from stm32_export.errors import Error, did_you_mean

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_CACHE_FILE = "listing-3.json"  # the number goes up when the same files would be listed otherwise
_PEEKED_IMAGES = 32


@dataclass(frozen=True)
class Listing:
    path: Path
    entries: list[Entry]  # sorted by name
    classes: list[str]  # sorted
    digest: str  # of names, labels, splits and content; not of where the data is or when it was written
    notes: list[str]  # what was left out, and why


def scan(path: Path | None, cache: Path | None = None, run: Path | None = None) -> Listing:
    """List the data at `path`, or the embedded sample. The folder `run` is never taken for data.

    With a `cache` folder, a file is read again only when its size or times change.
    """
    path = Path(path or str(files("tinykiln_datasets") / "fashion_mnist.npz"))
    known = _read_cache(cache, path)
    earlier = list(map(Entry._make, known.get("entries", [])))
    packed = not (path.is_dir() or path.name.lower().endswith(TABLE_SUFFIXES))
    folder = Folder(path if path.is_dir() else path.parent, run)
    watched = folder.stamps(folder.names if path.is_dir() else [path.name])

    def stamps_with(entries: list[Entry]) -> dict[str, str | None]:
        """A table can name files anywhere."""
        return (
            watched if packed else watched | folder.stamps(e.name for e in entries if e.name not in watched)
        )

    stamps = stamps_with(earlier)
    if stamps == known.get("stamps") and all(stamps.values()) and (packed or all(e.digest for e in earlier)):
        return _summarize(path, earlier, known["digest"], known["notes"])

    notes: list[str] = []
    with closing(folder if path.is_dir() else open_source(path, run)) as source:
        entries = settle_labels(_entries(source, path, notes), path)
        stamps = stamps_with(entries)
        unchanged = {
            name for name, stamp in known.get("stamps", {}).items() if stamp and stamp == stamps.get(name)
        }
        entries = _with_digests(source, entries, {e.name: e.digest for e in earlier if e.name in unchanged})
    digest = sha256(json.dumps(entries).encode()).hexdigest()
    _write_cache(cache, path, {"stamps": stamps, "entries": entries, "digest": digest, "notes": notes})
    return _summarize(path, entries, digest, notes)


def native_format(listing: Listing) -> tuple[tuple[int, int], str]:
    """The typical height and width of the images, and `gray` if none that we look at has colour."""
    from pipeline.inputs.image.files import Unreadable, peek

    # Picked by content, so that the names and the order of the files do not matter.
    picked = sorted(listing.entries, key=lambda entry: entry.digest or "~")[:_PEEKED_IMAGES]
    seen, problems = [], []
    with closing(open_source(listing.path)) as source:
        for entry in source.in_reading_order(picked):
            try:
                seen.append(peek(source.read(entry.name)))
            except (OSError, Unreadable) as error:
                problems.append(f"{entry.name} ({error})")
    if not seen:  # otherwise the data stage reports them
        raise Error(f"No image that we tried in {listing.path} can be read: {few(problems)}.")
    sizes, coloured = zip(*seen, strict=True)
    height, width = map(median_low, zip(*sizes, strict=True))
    return (height, width), "rgb" if any(coloured) else "gray"


def open_source(path: Path, run: Path | None = None) -> Source:
    name = path.name.lower()
    if path.is_dir():
        return Folder(path, run)
    if not path.exists():
        near = [child.name for child in path.parent.glob("[!.]*")]
        raise Error(
            f"The data {path} does not exist. {did_you_mean(path.name, near) if near else 'Check the path.'}"
        )
    if name.endswith(TABLE_SUFFIXES):
        return Folder(path.parent, run)
    if name.endswith(".zip"):
        return Zip(path)
    if name.endswith(_TAR_SUFFIXES):
        return Tar(path)
    if name.endswith(".npz"):
        from pipeline.data.arrays import Npz  # NumPy is slow to import

        return Npz(path)
    raise Error(
        f"Cannot take data from {path}. Give a folder of images, or a .zip, .tar, .npz or .csv file "
        "(a spreadsheet saves one as 'CSV UTF-8')."
    )


def _entries(source: Source, path: Path, notes: list[str]) -> list[Entry]:
    if source.path != path:
        return read_tables(source, [path.name])
    return source.entries or find_entries(source, notes)


def _with_digests(source: Source, entries: list[Entry], known: dict[str, str]) -> list[Entry]:
    digested = []
    for name, label, split, _ in source.in_reading_order(entries):
        try:
            digest = known.get(name) or sha256(source.read(name)).hexdigest()[:32]
        except OSError:  # the data stage lists it with the other unreadable files
            digest = ""
        digested.append(Entry(name, label, split, digest))
    return sorted(digested, key=lambda entry: entry[:2])


def _summarize(path: Path, entries: list[Entry], digest: str, notes: list[str]) -> Listing:
    return Listing(path, entries, sorted({entry.label for entry in entries}), digest, notes)


def _read_cache(cache: Path | None, path: Path) -> dict[str, Any]:
    if cache:
        with suppress(OSError, ValueError):
            return json.loads((cache / _CACHE_FILE).read_bytes()).get(str(path), {})
    return {}


def _write_cache(cache: Path | None, path: Path, content: dict[str, Any]) -> None:
    if cache:
        with suppress(OSError):  # it only saves time
            cache.mkdir(parents=True, exist_ok=True)
            partial = cache / f"{_CACHE_FILE}.{os.getpid()}"
            partial.write_text(json.dumps({str(path): content}))
            partial.replace(cache / _CACHE_FILE)
