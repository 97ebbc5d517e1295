"""A recorder that loses power, or writes to a pipe, leaves too small a size in a WAV's header."""

import io
import re
import struct
from typing import IO

_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w .]{3}")
_TAGS = (b"ID3", b"TAG", b"APET")  # taggers append these as they would to an MP3


def with_true_size(file: IO[bytes]) -> IO[bytes]:
    """`file` itself, or a mended copy if its samples go on past the size that it states."""
    length = file.seek(0, io.SEEK_END)
    place, name, size = 12, b"", 0
    if _read(file, 0, 4) + _read(file, 8, 4) == b"RIFFWAVE":
        while name != b"data" and (place := place + size + size % 2) + _CHUNK.size <= length:
            name, size = _CHUNK.unpack(_read(file, place, _CHUNK.size))
            place += _CHUNK.size
    end = place + size
    if name == b"data" and not any(_ends_samples(file, at, length) for at in (end, end + size % 2)):
        file = io.BytesIO(_read(file, 0, length))
        struct.pack_into("<I", file.getbuffer(), 4, length - 8)
        struct.pack_into("<I", file.getbuffer(), place - 4, length - place)
    file.seek(0)
    return file


def _ends_samples(file: IO[bytes], place: int, length: int) -> bool:
    if place + _CHUNK.size > length:
        return True
    name, size = _CHUNK.unpack(_read(file, place, _CHUNK.size))
    return name.startswith(_TAGS) or (bool(_CHUNK_NAME.fullmatch(name)) and place + size <= length)


def _read(file: IO[bytes], place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)
