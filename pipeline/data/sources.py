"""Folders and archives behind one interface. An archive is read in place and never unpacked."""

import lzma
import os
import tarfile
import time
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

from pipeline.data.entry import Entry
from pipeline.data.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_FILES
from stm32_export.errors import Error

T = TypeVar("T")

_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_CLUTTER |= {"thumbs.db", "desktop.ini"}
# RuntimeError is how zipfile reports a password, or a compression method that it lacks.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
ARCHIVE_ERRORS = (*_DAMAGE, EOFError, OSError, RuntimeError, ValueError)
# FAT keeps times to 2 seconds, so a file as fresh as that can change again under the same stamp.
_SETTLED_SECONDS = 2.0


class Source(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Entry] = []  # filled by a format that holds its own labels

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Every file but the clutter of operating systems, in the order that is quickest to read."""

    @abstractmethod
    def read(self, name: str) -> bytes:
        """A file's content, or OSError. Not for several threads at once."""

    def has(self, name: str) -> bool:
        return name in self._positions

    def in_reading_order(self, entries: list[Entry]) -> list[Entry]:
        """A compressed stream has to start again for every step back."""
        return sorted(entries, key=lambda entry: self._positions.get(entry.name, 0))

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
        with open(self._locate(name), "rb") as file:  # noqa: PTH123
            return _read_all(file, os.fstat(file.fileno()).st_size)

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

    def _locate(self, name: str) -> str:
        # Plain strings: pathlib would double the time that an up-to-date run spends on each file.
        absolute = name.startswith("/") or (name[1:3] == ":/" and os.name == "nt")
        return name if absolute else self._prefix + name

    def _walk(self, folder: Path, prefix: str, above: tuple[str, ...]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in above or real == self._run:  # a link to a parent would never end
            return
        try:
            children = [child for child in os.scandir(folder) if not _is_clutter(child.name)]
        except OSError as error:
            raise Error(f"Cannot list {folder}: {error.strerror}. Check its permissions.") from error
        if prefix and any(child.name in ("tinykiln.json", "stage.json") for child in children):  # another run
            return
        for child in children:
            if child.is_file():
                yield prefix + child.name
            elif child.is_dir():
                yield from self._walk(Path(child), f"{prefix}{child.name}/", (*above, real))
            elif child.is_symlink() and not Path(child).exists():  # to be reported as unreadable
                yield prefix + child.name


class _Archive(Source):
    _archive: Any
    _members: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def close(self) -> None:
        self._archive.close()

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
        self._members = {name: member for member in members if (name := _member_name(member.filename))}

    def read(self, name: str) -> bytes:
        member = self._member(name)
        try:
            with self._archive.open(member) as file:
                return _read_all(file, member.file_size)
        except ARCHIVE_ERRORS as error:  # the other members may be whole
            raise OSError(str(error)) from error


class Tar(_Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._members = {}
        with archive_errors(path):
            self._archive = tarfile.open(path)  # noqa: SIM115
            for member in _counted(self._archive, path):
                check_unpacked_size(member.offset_data + member.size, path)
                if not member.isdir() and (name := _member_name(member.name)):
                    self._members[name] = member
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
            return _read_all(file, member.size if member.isfile() else MAX_FILE_BYTES)


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ARCHIVE_ERRORS as error:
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


def _read_all(file: IO[bytes], size: int) -> bytes:
    if size > MAX_FILE_BYTES:
        raise OSError(f"it is larger than {MAX_FILE_BYTES >> 30} GiB")
    return file.read(size)


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def _member_name(path: str) -> str | None:
    """None for a folder, for clutter, and for a path that climbs out with `..`."""
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    return None if path.endswith(("/", "\\")) or any(map(_is_clutter, parts)) else "/".join(parts)
