"""What a dataset holds, found without decoding it."""

import io
import json
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

from pipeline.backend.cores import core_count
from pipeline.data.entry import Entry, Unreadable, few
from pipeline.data.label_files import split_of_table
from pipeline.data.left_out import is_paperwork
from pipeline.data.renaming import Renaming
from pipeline.data.sources import Archive, Folder, Source, Tar, Zip
from stm32_export.errors import Error, did_you_mean

T = TypeVar("T")

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_ARCHIVE_SUFFIXES = (".zip", *_TAR_SUFFIXES)
_SMALL_BYTES, _FILES_AHEAD = 1 << 18, 8


@dataclass(frozen=True)
class Listing:
    path: Path
    entries: list[Entry]  # sorted by name
    classes: list[str]  # the model's, in order
    notes: list[str]  # what was left out, and why
    kind: str = "image"
    task: str = "classify"
    reading: dict[str, str] = field(default_factory=dict)  # how it was labelled, by topic
    renaming: Renaming = field(default_factory=Renaming)  # for the labels in the rows of logs

    @cached_property
    def digest(self) -> str:
        """Of names, labels, splits, content and truth; not of where the data is or when it was written."""
        return sha256(json.dumps(_as_hashed(self.entries)).encode()).hexdigest()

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

    @property
    def task(self) -> str:
        return self.labelled.task

    @property
    def others(self) -> dict[str, Listing]:
        """By their keys in the config's `data`."""
        others = {"unlabelled": self.unlabelled, "negatives": self.negatives, "background": self.background}
        return {key: listing for key, listing in others.items() if listing}

    @cached_property
    def training_digest(self) -> str:
        """Of all but the user's own test split."""
        digests = {name: listing.digest for name, listing in self.others.items()}
        classes = self.labelled.classes
        order = [] if classes == sorted(classes) else [classes]
        return sha256(
            json.dumps([_as_hashed(self.labelled.training_entries), digests, *order]).encode()
        ).hexdigest()


def open_files(listing: Listing) -> Iterator[tuple[Entry, IO[bytes] | OSError]]:
    """Each file, open until the next, or why it cannot be read; in the order that is quickest."""
    with open_source(listing.path) as source:
        for entry in source.in_reading_order(listing.entries):
            with ExitStack() as stack:
                opened: IO[bytes] | OSError
                try:
                    digest = content_digest(opened := stack.enter_context(source.open(entry.name)))
                except OSError as error:
                    digest, opened = "", error
                if entry.digest not in ("", digest):
                    raise Error(
                        f"{entry.name} changed in {listing.path} while this command ran. Give it again."
                    )
                yield entry, opened


def read_files(listing: Listing) -> Iterator[tuple[Entry, bytes | OSError]]:
    return (
        (entry, file if isinstance(file, OSError) else file.read()) for entry, file in open_files(listing)
    )


def decoded(
    listing: Listing, decode: Callable[[str, IO[bytes]], T]
) -> Iterator[tuple[Entry, T | Unreadable]]:
    """What `decode` makes of each file's name and content, or why it cannot."""
    return (_outcome(entry, file, decode) for entry, file in open_files(listing))


def decoded_on_every_core(
    listing: Listing, decode: Callable[[str, IO[bytes]], T]
) -> Iterator[tuple[Entry, T | Unreadable]]:
    """The same, and in the same order. Small files are decoded side by side, and a large one alone."""
    pending: deque[Future[tuple[Entry, T | Unreadable]]] = deque()
    with ThreadPoolExecutor(core_count()) as pool:
        for entry, file in open_files(listing):
            ahead = 0  # a file is open only until the next
            if not isinstance(file, OSError):
                if len(start := file.read(_SMALL_BYTES)) < _SMALL_BYTES:
                    file, ahead = io.BytesIO(start), _FILES_AHEAD
                file.seek(0)
            pending.append(pool.submit(_outcome, entry, file, decode))
            while len(pending) > ahead:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _outcome(
    entry: Entry, file: IO[bytes] | OSError, decode: Callable[[str, IO[bytes]], T]
) -> tuple[Entry, T | Unreadable]:
    try:
        return entry, decode(entry.name, content_of(file))
    except Unreadable as error:
        return entry, error


def looked_at(listing: Listing, peek: Callable[[str, IO[bytes]], T]) -> list[tuple[Entry, T]]:
    """The same of the readable files alone, as the data stage reports the others. There must be one."""
    outcomes = list(decoded(listing, peek))
    if seen := [(entry, outcome) for entry, outcome in outcomes if not isinstance(outcome, Unreadable)]:
        return seen
    problems = (f"{entry.name} ({outcome})" for entry, outcome in outcomes)
    raise Error(f"No file that we tried in {listing.path} can be read: {few(problems, 3)}.")


def content_of(read: T | OSError) -> T:
    if isinstance(read, OSError):
        raise Unreadable(read.strerror or str(read))
    return read


def open_source(path: Path, run: Path | None = None) -> Source:
    name = path.name.lower()
    if path.is_dir():
        archives = _archives_in(path, run)
        return _bundled(path, archives) if archives else Folder(path, run)
    if not path.exists():
        near = [child.name for child in path.parent.glob("[!.]*")]
        raise Error(
            f"The data {path} does not exist. {did_you_mean(path.name, near) if near else 'Check the path.'}"
        )
    if name.endswith(".zip"):
        return Zip(path)
    if name.endswith(_TAR_SUFFIXES):
        return Tar(path)
    if name.endswith(".npz"):
        from pipeline.data.arrays import Npz  # NumPy is slow to import

        return Npz(path)
    return Folder(path.parent, run)


def is_packed(path: Path, run: Path | None) -> bool:
    """Whether the files lie in one file, or in a few archives."""
    return (
        bool(_archives_in(path, run))
        if path.is_dir()
        else path.name.lower().endswith((".npz", *_ARCHIVE_SUFFIXES))
    )


def _archives_in(folder: Path, run: Path | None) -> list[str]:
    """Those of a folder that holds no other data."""
    first = (name for _, _, names in islice(os.walk(folder), 4) for name in names)  # spares most data a walk
    if not any(name.lower().endswith(_ARCHIVE_SUFFIXES) for name in first):
        return []
    names = [name for name in Folder(folder, run).names if not is_paperwork(name)]
    return names if all(name.lower().endswith(_ARCHIVE_SUFFIXES) for name in names) else []


def _bundled(folder: Path, archives: list[str]) -> Source:
    """Each archive is a folder: that of its split if its name has one, as pets-training.zip does."""
    bundle = Archive(folder)
    for name in archives:
        stem = next(name[: -len(suffix)] for suffix in _ARCHIVE_SUFFIXES if name.lower().endswith(suffix))
        bundle.mount(
            open_source(folder / name),
            ("/" not in name and "train" in map(split_of_table, archives) and split_of_table(name)) or stem,
        )
    return bundle


def content_digest(file: IO[bytes]) -> str:
    digest = sha256()
    while block := file.read(2**16):
        digest.update(block)
    file.seek(0)
    return digest.hexdigest()[:32]


def _as_hashed(entries: list[Entry]) -> list[tuple[str | None, ...]]:
    """As fingerprints leave defaults out, a new field changes no digest until it is used."""
    return [entry if entry.group else entry[:5] if entry.truth else entry[:4] for entry in entries]
