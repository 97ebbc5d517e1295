"""Writing a file whole or not at all, and knowing our files from the user's."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def our_files(
    folder: Path, digests: Mapping[str, str], digest_of: Callable[[Path], str] = file_digest
) -> Iterator[Path]:
    """The files in `folder` that still hold what we wrote. One that was edited is the user's."""
    for name, digest in digests.items():
        file = folder / name
        if file.is_file() and file.resolve().is_relative_to(folder.resolve()) and digest_of(file) == digest:
            yield file


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """A stream that becomes `file` when the block ends. A kill or a full disk leaves the former one."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        flush_to_disk(partial)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(file: Path, content: bytes) -> None:
    with replacing(file) as stream:
        stream.write(content)


def flush_to_disk(file: Path) -> None:
    """Without this, a power cut can leave a finished name on an empty file."""
    with suppress(PermissionError), file.open("r+b") as stream:
        os.fsync(stream.fileno())
