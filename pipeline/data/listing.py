"""What a dataset holds, found without decoding it. Every command lists its data, so this is quick."""

import json
import os
import unicodedata
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from statistics import median_low
from typing import Any

from pipeline.data.entry import Entry, few
from pipeline.data.label_files import TABLE_SUFFIXES, read_tables
from pipeline.data.layouts import find_entries
from pipeline.data.limits import MAX_CLASSES
from pipeline.data.sources import Folder, Source, Tar, Zip, file_stamp
from stm32_export.errors import Error, did_you_mean

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_CACHE_FILE = "listing-1.json"  # the number goes up when the same files would be listed otherwise
_PEEKED_IMAGES = 32


@dataclass(frozen=True)
class Listing:
    path: Path
    entries: list[Entry]  # sorted by name
    classes: list[str]  # sorted
    counts: dict[str, int]  # images of each class, in all splits together
    digest: str  # of names, labels, splits and content; not of where the data is or when it was written
    notes: list[str]  # what was left out, and why


def scan(path: Path | None, cache: Path | None = None, run: Path | None = None) -> Listing:
    """List the data at `path`, or the embedded sample. The folder `run` is never taken for data.

    With a `cache` folder, a file is read again only when its size or times change.
    """
    path = Path(path or str(files("tinykiln_datasets") / "fashion_mnist.npz"))
    known = _read_cache(cache, path)
    packed = path.is_file() and not path.name.lower().endswith(TABLE_SUFFIXES)
    stamp = file_stamp(path) if packed else None
    if stamp and known.get("stamp") == stamp:
        return _summarize(path, [Entry(*row) for row in known["entries"]], known["notes"])

    notes: list[str] = []
    with closing(open_source(path, run)) as source:
        entries = _settle_labels(_entries(source, path, notes), path)
        digests, stamped = _digests(source, entries, known.get("digests", {}))
    entries = sorted((Entry(*entry[:3], digests[entry.name]) for entry in entries), key=lambda e: e[:2])
    if stamp:
        _write_cache(cache, path, {"stamp": stamp, "entries": entries, "notes": notes})
    elif stamped != known.get("digests", {}):
        _write_cache(cache, path, {"digests": stamped})
    return _summarize(path, entries, notes)


def native_format(listing: Listing) -> tuple[tuple[int, int], str]:
    """The typical height and width of the images, and `gray` if none that we look at has colour."""
    from pipeline.data.images import Unreadable, peek

    # Picked by content, so that the names and the order of the files do not matter.
    picked = sorted(listing.entries, key=lambda entry: entry.digest or "~")[:_PEEKED_IMAGES]
    seen = []
    with closing(open_source(listing.path)) as source:
        for entry in source.in_reading_order(picked):
            with suppress(OSError, Unreadable):  # the data stage reports these
                seen.append(peek(source.read(entry.name)))
    if not seen:
        names = few(entry.name for entry in picked)
        raise Error(f"No image that we tried in {listing.path} can be read: {names}. Copy them again.")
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
        return read_tables(source, [path.name], notes)
    return source.entries or find_entries(source, notes)


def _settle_labels(entries: list[Entry], path: Path) -> list[Entry]:
    """One spelling for each class, whichever split or operating system it came from."""
    clean = {label: unicodedata.normalize("NFC", label).strip() for label in {e.label for e in entries}}
    trained = {clean[entry.label] for entry in entries if entry.split in (None, "train")}
    classes = sorted(trained or clean.values())
    _check_classes(classes, path)
    if not trained:
        raise Error(f"{path} has validation or test images, but none for training. Add a train split.")
    by_case = {name.casefold(): name for name in classes}
    for label, name in sorted(clean.items()):
        if name not in trained and name.casefold() not in by_case:
            example = next(entry.name for entry in entries if entry.label == label)
            raise Error(
                f"The class '{name}' of {example} has no training images in {path}. "
                f"Add some, or rename it. {did_you_mean(name, classes)}"
            )
        clean[label] = name if name in trained else by_case[name.casefold()]
    return [e if clean[e.label] == e.label else e._replace(label=clean[e.label]) for e in entries]


def _check_classes(classes: list[str], path: Path) -> None:
    if len(classes) < 2:
        raise Error(
            f"A classifier needs two classes or more, and {path} has {few(classes) or 'none'}. "
            "To detect one thing, add a class of images without it."
        )
    if len(classes) > MAX_CLASSES:
        raise Error(
            f"{path} has {len(classes):,} classes ({few(classes)}), and the limit is {MAX_CLASSES:,}. "
            "Check that these are the labels."
        )
    seen: dict[str, str] = {}
    for name in classes:
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
            raise Error(f"The class name {name!a} in {path} is not one line of UTF-8 text. Rename it.")
        # A and a are fair classes for a reader of letters; Cat and cat are a slip.
        if len(name) > 1 and (twin := seen.setdefault(name.casefold(), name)) != name:
            raise Error(
                f"The classes '{twin}' and '{name}' in {path} differ only in letter case. "
                "Spell them alike if they are one class, or rename one."
            )


def _digests(
    source: Source, entries: list[Entry], known: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's digest by name, and by name and stamp for the next time."""
    digests, stamped = {}, {}
    for entry in source.in_reading_order(entries):
        stamp = source.stamp(entry.name)
        key = f"{entry.name} {stamp}"
        try:
            digests[entry.name] = known.get(key) or sha256(source.read(entry.name)).hexdigest()[:32]
        except OSError:  # the data stage lists it with the other unreadable files
            digests[entry.name] = ""
        if stamp:
            stamped[key] = digests[entry.name]
    return digests, stamped


def _summarize(path: Path, entries: list[Entry], notes: list[str]) -> Listing:
    counts = dict(sorted(Counter(entry.label for entry in entries).items()))
    digest = sha256(json.dumps(entries).encode()).hexdigest()
    return Listing(path, entries, list(counts), counts, digest, notes)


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
