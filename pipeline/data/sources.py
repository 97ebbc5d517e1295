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
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

from pipeline.data.entry import Entry, few
from pipeline.data.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_FILES
from pipeline.data.placeholders import refuse_placeholder
from stm32_export.errors import Error

_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_CLUTTER |= {"thumbs.db", "desktop.ini", ".ds_store", ".appledouble", ".spotlight-v100", ".fseventsd"}
_CLUTTER |= {".git", ".hg", ".svn", ".dvc", ".venv", ".cache", ".ipynb_checkpoints", ".thumbnails"}
# RuntimeError is how zipfile reports a password, or a compression method that it lacks.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
_ARCHIVE_ERRORS = (*_DAMAGE, EOFError, OSError, RuntimeError, ValueError)
# FAT keeps times to 2 seconds, so a file as fresh as that can change again under the same stamp.
_SETTLED_SECONDS = 2.0
_UTF8_FLAG = 0x800
_RUN_FILES = ("tinykiln.json", "stage.json")


class Source(ExitStack, ABC):
    def __init__(self, path: Path) -> None:
        super().__init__()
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
    def open(self, name: str) -> IO[bytes]:
        """A file to read and seek in, or OSError. Not for several threads at once."""

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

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
        names = sorted(islice(self._walk(self.path, "", ()), MAX_FILES + 1))
        check_file_count(len(names), self.path)
        return names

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


class Archive(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._members: dict[str, Callable[[], bytes]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def open(self, name: str) -> IO[bytes]:
        if name not in self._members:
            raise OSError("the archive has no such file")
        try:
            return io.BytesIO(self._members[name]())
        except _ARCHIVE_ERRORS as error:  # the other members may be whole
            raise OSError(str(error)) from error

    def mount(self, other: Source, folder: str) -> None:
        """Takes in the files of `other`, under `folder`."""
        for name in (*self.enter_context(other).names, *other.hidden, *other.repeated):
            self._add(f"{folder}/{name}", partial(other.read, name), is_folder=False)
        self.garbled += other.garbled

    def _add(self, path: str, read: Callable[[], bytes], is_folder: bool) -> None:
        check_file_count(len(self._members) + len(self.folders) + len(self.hidden), self.path)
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
            self._members[name] = read


class Zip(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with archive_errors(path):
            try:  # macOS writes UTF-8 names without saying so
                archive = self.enter_context(zipfile.ZipFile(path, metadata_encoding="utf-8"))
                in_utf8 = True
            except UnicodeDecodeError:
                archive, in_utf8 = self.enter_context(zipfile.ZipFile(path)), False
        members = archive.infolist()
        check_unpacked_size(sum(member.file_size for member in members), path)
        if any(member.flag_bits & 1 for member in members):
            raise Error(f"{path} is protected by a password. Unpack it, and give the folder as the data.")

        def read(member: zipfile.ZipInfo) -> bytes:
            _check_size(member.file_size)
            return archive.read(member)

        for member in members:
            self._add(member.filename, partial(read, member), member.is_dir())
        if not in_utf8:
            # Windows writes names in its own code page. That is harmless in a folder that wraps all else.
            wrapper = posixpath.commonprefix([member.filename for member in members]).rfind("/") + 1
            names = (member.filename[wrapper:] for member in members if not member.flag_bits & _UTF8_FLAG)
            self.garbled = [name for name in names if not name.isascii()]
            if not all(posixpath.dirname(name.replace("\\", "/")).isascii() for name in self.garbled):
                self.refuse_garbled()


class Tar(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)

        def read(member: tarfile.TarInfo) -> bytes:
            _check_size(member.size)
            with suppress(KeyError, RecursionError):
                if file := archive.extractfile(member):  # follows links within the archive only
                    return file.read(member.size or MAX_FILE_BYTES)
            raise OSError("it is a link to something that the archive lacks")

        with archive_errors(path):
            archive = self.enter_context(tarfile.open(path))  # noqa: SIM115
            for member in archive:
                check_unpacked_size(member.offset_data + member.size, path)
                self._add(member.name, partial(read, member), member.isdir())
            # tarfile takes a header that is cut short for the end of the archive.
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it is cut short")


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _ARCHIVE_ERRORS as error:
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


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise OSError(f"it is larger than {MAX_FILE_BYTES >> 30} GiB")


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
