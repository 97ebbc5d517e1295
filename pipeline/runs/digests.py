"""Files' digests, without reading a large file again at every command."""

import json
from contextlib import suppress
from pathlib import Path

from stm32_export.files import file_digest, write_whole

_LARGE_BYTES = 2**22


class Digests:
    """A digest holds while the file's size and times do. Those of large files are kept in `cache`."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[str, list[str]] = {}  # path -> stamp, digest
        with suppress(OSError, ValueError, TypeError):
            self._known = {path: [*pair] for path, pair in dict(json.loads(cache.read_bytes())).items()}
        self._large = dict(self._known)

    def __call__(self, file: Path) -> str:
        stat, path = file.stat(), str(file)
        stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if self._known.get(path, [])[:1] != [stamp]:
            self._known[path] = [stamp, file_digest(file)]
            if stat.st_size >= _LARGE_BYTES:
                self._large[path] = self._known[path]
        return self._known[path][-1]

    def save(self) -> None:
        with suppress(OSError):  # it only saves time
            write_whole(self._cache, json.dumps(self._large).encode())
