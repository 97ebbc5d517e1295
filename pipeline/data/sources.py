"""Folders and archives behind one interface. An archive is read in place and never unpacked."""

import io
import lzma
import os
import posixpath
import tarfile
import time
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

from pipeline.data.entry import Entry, few
from pipeline.data.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_FILES
from pipeline.data.placeholders import refuse_placeholder
from stm32_export.errors import Error

T = TypeVar("T")

_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_CLUTTER |= {"thumbs.db", "desktop.ini", ".ds_store", ".appledouble", ".spotlight-v100", ".fseventsd"}
_CLUTTER |= {".git", ".hg", ".svn", ".dvc", ".venv", ".cache", ".ipynb_checkpoints", ".thumbnails"}
# RuntimeError is how zipfile reports a password, or a compression method that it lacks.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
ARCHIVE_ERRORS = (*_DAMAGE, EOFError, OSError, RuntimeError, ValueError)
# FAT keeps times to 2 seconds, so a file as fresh as that can change again under the same stamp.
_SETTLED_SECONDS = 2.0
_UTF8_FLAG = 0x800
_RUN_FILES = ("tinykiln.json", "stage.json")


class Source(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Entry] = []  # filled by a format that holds its own labels
        self.notes: list[str] = []  # on those entries
        # These are known once `names` is.
        self.folders: list[str] = []  # may lack those that hold files
        self.runs: list[str] = []  # folders that tinykiln wrote
        self.hidden: list[str] = []  # files behind a leading dot that is not known as a tool's
        self.repeated: list[str] = []  # a name for each file that a later one replaces
        self.links_above: list[str] = []  # links to a folder that holds them
        self.garbled: list[str] = []  # names in an unknown encoding

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Every file but hidden ones and the clutter of tools, in the order that is quickest to read."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file's content, or OSError. Not for several threads at once."""

    def open(self, name: str) -> IO[bytes]:
        """The same, to seek in. A folder's file stays on the disk."""
        return io.BytesIO(self.read(name))

    def has(self, name: str) -> bool:
        return name in self._positions

    def in_reading_order(self, entries: list[Entry]) -> list[Entry]:
        """A compressed stream has to start again for every step back."""
        return sorted(entries, key=lambda entry: self._positions.get(entry.name, 0))

    def refuse_garbled(self) -> None:
        """Call this before a file's own name gives its label, or is looked up."""
        if self.garbled:
            raise Error(
                f"{self.path} does not say how its names are encoded, and they are not UTF-8: "
                f"{few(self.garbled, 3)}. Unpack it on the computer that made it, "
                "and give the folder as the data."
            )

    def close(self) -> None:  # noqa: B027
        pass

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


class Folder(Source):
    def __init__(self, path: Path, run: Path | None = None) -> None:
        super().__init__(path)
        self._run = os.path.realpath(run) if run else None
        self._prefix = f"{path}{os.sep}"

    @cached_property
    def names(self) -> list[str]:
        return sorted(_counted(self._walk(self.path, "", ()), self.path))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def open(self, name: str) -> IO[bytes]:
        _check_size(os.path.getsize(self._locate(name)))  # noqa: PTH202
        return open(self._locate(name), "rb")  # noqa: PTH123

    def has(self, name: str) -> bool:
        return os.path.isfile(self._locate(name))  # noqa: PTH113

    def in_reading_order(self, entries: list[Entry]) -> list[Entry]:
        return entries

    def stamps(self, names: Iterable[str]) -> dict[str, str | None]:
        """For each file, something cheap that changes whenever it does; None if that cannot be known."""
        stamps: dict[str, str | None] = dict.fromkeys(names)
        now = time.time()
        for name in stamps:
            try:
                stat = os.stat(self._locate(name))  # noqa: PTH116
            except (OSError, ValueError):
                continue
            if abs(now - stat.st_mtime) >= _SETTLED_SECONDS:
                stamps[name] = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return stamps

    def neighbours(self, names: Iterable[str]) -> list[str]:
        """The files that share a folder with any of `names`."""
        found = []
        for prefix in {name[: name.rfind("/") + 1] for name in names}:
            with suppress(OSError, ValueError), os.scandir(self._locate(prefix)) as children:
                found += [prefix + child.name for child in children if not _is_skipped(child.name)]
        return sorted(found)

    def _locate(self, name: str) -> str:
        # Plain strings: pathlib would double the time that an up-to-date run spends on each file.
        absolute = name.startswith("/") or (name[1:3] == ":/" and os.name == "nt")
        return name if absolute else self._prefix + name

    def _walk(self, folder: Path, prefix: str, above: tuple[str, ...]) -> Iterator[str]:
        real, name = os.path.realpath(folder), prefix[:-1]
        if real in above:  # a link to a parent would never end
            return
        try:
            children = [child for child in os.scandir(folder) if not _is_clutter(child.name)]
        except OSError as error:
            raise Error(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from error
        if real == self._run or (prefix and any(child.name in _RUN_FILES for child in children)):
            self.runs.append(name)
            return
        self.folders.append(name)
        if any(Path(outer).is_relative_to(real) for outer in above):
            self.links_above.append(name)
        for child in children:
            if _is_skipped(child.name):
                self.hidden += _files_under(child.path, prefix + child.name)
            elif child.is_symlink() and not os.path.exists(child):  # noqa: PTH110
                yield prefix + child.name  # to be reported as unreadable
            elif child.is_file():
                yield prefix + child.name
            elif child.is_dir():
                yield from self._walk(Path(child), f"{prefix}{child.name}/", (*above, real))


class _Archive(Source):
    _archive: Any

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._members: dict[str, Any] = {}

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def close(self) -> None:
        self._archive.close()

    def _add(self, path: str, member: Any, is_folder: bool) -> None:
        parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
        name = "/".join(parts)
        if any(map(_is_clutter, parts)):
            return
        if any(map(_is_skipped, parts)):  # or a path that climbs out with `..`
            self.hidden.append(name)
        elif is_folder or path.endswith(("/", "\\")):
            self.folders.append(name)
        elif name:
            if name in self._members:
                self.repeated.append(name)
            self._members[name] = member

    def _member(self, name: str) -> Any:
        if name not in self._members:
            raise OSError("the archive has no such file")
        return self._members[name]


class Zip(_Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with archive_errors(path):
            try:  # macOS writes UTF-8 names without saying so
                self._archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
            except UnicodeDecodeError:
                self._archive = zipfile.ZipFile(path)
        members = list(_counted(self._archive.infolist(), path))
        check_unpacked_size(sum(member.file_size for member in members), path)
        if any(member.flag_bits & 1 for member in members):
            raise Error(f"{path} is protected by a password. Unpack it, and give the folder as the data.")
        for member in members:
            self._add(member.filename, member, member.is_dir())
        if not self._archive.metadata_encoding:
            self._find_garbled(members)

    def _find_garbled(self, members: list[zipfile.ZipInfo]) -> None:
        """Windows writes names in its own code page. That is harmless in a folder that wraps all else."""
        wrapper = posixpath.commonprefix([member.filename for member in members]).rfind("/") + 1
        unmarked = (member for member in members if not member.flag_bits & _UTF8_FLAG)
        names = (member.filename[wrapper:] for member in unmarked)
        self.garbled = [name for name in names if not name.isascii()]
        if not all(posixpath.dirname(name.replace("\\", "/")).isascii() for name in self.garbled):
            self.refuse_garbled()

    def read(self, name: str) -> bytes:
        member = self._member(name)
        try:
            with self._archive.open(member) as file:
                return file.read(_check_size(member.file_size))
        except ARCHIVE_ERRORS as error:  # the other members may be whole
            raise OSError(str(error)) from error


class Tar(_Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with archive_errors(path):
            self._archive = tarfile.open(path)  # noqa: SIM115
            for member in _counted(self._archive, path):
                check_unpacked_size(member.offset_data + member.size, path)
                self._add(member.name, member, member.isdir())
            # tarfile takes a header that is cut short for the end of the archive.
            self._archive.fileobj.seek(self._archive.offset)
            if self._archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it is cut short")

    def read(self, name: str) -> bytes:
        member = self._member(name)
        try:
            file = self._archive.extractfile(member)  # follows links within the archive only
        except (KeyError, RecursionError):
            file = None
        if file is None:
            raise OSError("it is a link to something that the archive lacks")
        with file:
            return file.read(_check_size(member.size if member.isfile() else MAX_FILE_BYTES))


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ARCHIVE_ERRORS as error:
        with suppress(OSError):
            refuse_placeholder(path)
        cause = str(error).partition(":\n")[0]
        raise Error(f"Cannot read {path}: {cause}. Download it or save it again.") from error


def check_unpacked_size(size: int, path: Path) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise Error(
            f"{path} unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GiB, the limit for an archive. "
            "Unpack it, and give the folder as the data."
        )


def check_file_count(count: int, path: Path) -> None:
    if count > MAX_FILES:
        raise Error(f"{path} holds more than {MAX_FILES:,} files, which is the limit. Give a part of it.")


def _counted(items: Iterable[T], path: Path) -> Iterator[T]:
    for count, item in enumerate(items, 1):
        check_file_count(count, path)
        yield item


def _check_size(size: int) -> int:
    if size > MAX_FILE_BYTES:
        raise OSError(f"it is larger than {MAX_FILE_BYTES >> 30} GiB")
    return size


def _is_clutter(name: str) -> bool:
    """What operating systems and tools leave about, which nobody would miss."""
    return name.lower() in _CLUTTER or name.lower().startswith(("._", ".trash", ".tinykiln"))


def _is_skipped(name: str) -> bool:
    return name.startswith(".") or _is_clutter(name)


def _files_under(path: str, name: str) -> list[str]:
    """`name` itself if it is a file. These are only to be named, so what cannot be listed is passed over."""
    found = []
    for folder, _, files in os.walk(path):
        found += [f"{name}{folder.removeprefix(path)}/{file}" for file in files if not _is_clutter(file)]
    return sorted(found) or [name]
