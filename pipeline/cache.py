"""What is slow to find and may be lost: listings, plans and large files' digests, kept in the run folder."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pipeline.backend.cluster import is_chief
from stm32_export.files import file_digest, write_whole

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def digest(value: Any) -> str:
    """Of JSON values and files' paths. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=file_digest).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # with none, nothing is kept

    def get(self, key: Any, kind: type[T]) -> T | None:
        """A damaged value counts as a missing one."""
        if self.folder:
            with suppress(OSError, ValueError):
                return _adapter(kind).validate_python(json.loads((self.folder / digest(key)).read_bytes()))
        return None

    def put(self, key: Any, kind: type[T], value: T) -> None:
        if self.folder and is_chief():
            with suppress(OSError):  # it only saves time
                write_whole(
                    self.folder / digest(key),
                    json.dumps(_adapter(kind).dump_python(value), default=str).encode(),
                )
