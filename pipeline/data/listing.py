"""What a dataset holds, found without decoding it. Every command lists its data, so this is quick."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from pipeline.config.data import Data
from pipeline.data.entry import Entry
from pipeline.data.label_files import TABLE_SUFFIXES
from pipeline.data.labelling import Labelled, gather, label
from pipeline.data.sources import Folder, Source, Tar, Zip
from pipeline.inputs.kinds import KINDS
from stm32_export.errors import Error, did_you_mean
from stm32_export.files import write_whole

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_CACHE_VERSION = 6  # it goes up when the same files would be listed otherwise


@dataclass(frozen=True)
class Listing:
    path: Path
    entries: list[Entry]  # sorted by name
    classes: list[str]  # sorted
    digest: str  # of names, labels, splits and content; not of where the data is or when it was written
    notes: list[str]  # what was left out, and why
    kind: str = "image"

    @property
    def training_entries(self) -> list[Entry]:
        """All but the user's own test split, which may choose nothing."""
        return [entry for entry in self.entries if entry.split != "test"]


@dataclass(frozen=True)
class Dataset:
    """All the files that a config names. One listing serves a whole command."""

    labelled: Listing
    unlabelled: Listing | None = None
    negatives: Listing | None = None
    background: Listing | None = None

    @cached_property
    def training_digest(self) -> str:
        """Of all but the user's own test split."""
        others = {"unlabelled": self.unlabelled, "negatives": self.negatives, "background": self.background}
        digests = {name: listing.digest for name, listing in others.items() if listing}
        return sha256(json.dumps([self.labelled.training_entries, digests]).encode()).hexdigest()


def list_dataset(data: Data, kind: str | None, cache: Path | None = None, run: Path | None = None) -> Dataset:
    labelled = scan(data.path, cache, run, kind)

    def beside(key: str, path: Path | None, kind: str = labelled.kind) -> Listing | None:
        if path and path.is_relative_to(labelled.path):
            inside = path.relative_to(labelled.path).parts
            if any(Path(entry.name).parts[: len(inside)] == inside for entry in labelled.entries):
                raise Error(f"data.{key} is among the labelled data, in {labelled.path}. Move it out.")
        return scan(path, cache, run, kind, labelled=False) if path else None

    return Dataset(
        labelled,
        beside("unlabelled", data.unlabelled),
        beside("negatives", data.negatives),
        beside("background", data.background, "sound"),
    )


def scan(
    path: Path | None,
    cache: Path | None = None,
    run: Path | None = None,
    kind: str | None = None,
    labelled: bool = True,
) -> Listing:
    """List the data at `path`, or the embedded sample. The folder `run` is never taken for data.

    With a `cache` folder, a file is read again only when its size or times change.
    """
    path = Path(path or str(files("tinykiln_datasets") / "fashion_mnist.npz"))
    asked = json.dumps([_CACHE_VERSION, str(path), kind, labelled])
    cache_file = cache and cache / f"listing-{_digest(asked.encode())}.json"
    known = _read_cache(cache_file)
    earlier = list(map(Entry._make, known.get("entries", [])))
    packed = not (path.is_dir() or path.name.lower().endswith(TABLE_SUFFIXES))
    folder = Folder(path if path.is_dir() else path.parent, run)
    watched = folder.stamps(folder.names if path.is_dir() else [path.name])

    def stamps_with(entries: list[Entry]) -> dict[str, str | None]:
        """A table can name files anywhere."""
        return (
            watched if packed else watched | folder.stamps(e.name for e in entries if e.name not in watched)
        )

    def surroundings(entries: list[Entry]) -> str:
        """What else the notes depend on."""
        if path.is_dir():
            return _digest(json.dumps([folder.folders, folder.runs, folder.hidden]).encode())
        names = [] if packed else folder.neighbours([path.name, *(entry.name for entry in entries)])
        return _digest(json.dumps(names).encode())

    stamps = stamps_with(earlier)
    same = stamps == known.get("stamps") and surroundings(earlier) == known.get("surroundings")
    if same and all(stamps.values()) and (packed or all(e.digest for e in earlier)):
        return _summarize(path, Labelled(known["kind"], earlier, known["notes"]), known["digest"])

    with closing(folder if path.is_dir() else open_source(path, run)) as source:
        table = None if source.path == path else path.name
        kind, entries, notes = (
            label(source, table, kind) if labelled else gather(source, table, kind or "image")
        )
        stamps = stamps_with(entries)
        unchanged = {
            name for name, stamp in known.get("stamps", {}).items() if stamp and stamp == stamps.get(name)
        }
        entries = _with_digests(source, entries, {e.name: e.digest for e in earlier if e.name in unchanged})
    digest = sha256(json.dumps(entries).encode()).hexdigest()
    found = Labelled(kind, entries, notes)
    marks = {"stamps": stamps, "surroundings": surroundings(entries), "digest": digest}
    _write_cache(cache_file, found._asdict() | marks)
    return _summarize(path, found, digest)


def read_files(listing: Listing) -> Iterator[tuple[Entry, bytes | OSError]]:
    """Each file's content, or why it cannot be read, in the order that is quickest."""
    with closing(open_source(listing.path)) as source:
        for entry in source.in_reading_order(listing.entries):
            try:
                content: bytes | OSError = source.read(entry.name)
            except OSError as error:
                content = error
            if entry.digest and (isinstance(content, OSError) or _digest(content) != entry.digest):
                raise Error(f"{entry.name} changed in {listing.path} while this command ran. Give it again.")
            yield entry, content


def open_source(path: Path, run: Path | None = None) -> Source:
    name = path.name.lower()
    if path.is_dir():
        return Folder(path, run)
    if not path.exists():
        near = [child.name for child in path.parent.glob("[!.]*")]
        raise Error(
            f"The data {path} does not exist. {did_you_mean(path.name, near) if near else 'Check the path.'}"
        )
    if name.endswith(TABLE_SUFFIXES) or KINDS["sound"].owns(name):
        return Folder(path.parent, run)
    if name.endswith(".zip"):
        return Zip(path)
    if name.endswith(_TAR_SUFFIXES):
        return Tar(path)
    if name.endswith(".npz"):
        from pipeline.data.arrays import Npz  # NumPy is slow to import

        return Npz(path)
    raise Error(
        f"Cannot take data from {path}. Give a folder, or a .zip, .tar, .npz or .csv file "
        "(a spreadsheet saves one as 'CSV UTF-8')."
    )


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def _with_digests(source: Source, entries: list[Entry], known: dict[str, str]) -> list[Entry]:
    digested = []
    for entry in source.in_reading_order(entries):
        try:
            digest = known.get(entry.name) or _digest(source.read(entry.name))
        except OSError:  # the data stage lists it with the other unreadable files
            digest = ""
        digested.append(entry._replace(digest=digest))
    return sorted(digested, key=lambda entry: entry[:2])


def _summarize(path: Path, found: Labelled, digest: str) -> Listing:
    classes = sorted({entry.label for entry in found.entries})
    return Listing(path, found.entries, classes, digest, found.notes, found.kind)


def _read_cache(file: Path | None) -> dict[str, Any]:
    if file:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(file.read_bytes()))
    return {}


def _write_cache(file: Path | None, content: dict[str, Any]) -> None:
    if file:
        with suppress(OSError):  # it only saves time
            write_whole(file, json.dumps(content).encode())
