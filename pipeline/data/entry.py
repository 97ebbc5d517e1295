"""One labelled image, and how images and splits are named."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

SPLITS = ("train", "val", "test")

_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif"),
    *(".heic", ".heif", ".avif", ".pgm", ".ppm", ".pnm"),
)
_SPLIT_NAME = re.compile(
    r"(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation|ate)?)?|dev)|(?P<test>test(?:ing)?))"
    r"(?:[ _-]?(?:set|data|images))?",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    name: str  # within its source, with forward slashes
    label: str
    split: str | None  # None: ours to choose
    digest: str = ""  # of the file's bytes


@lru_cache(maxsize=1024)
def split_named(word: str) -> str | None:
    """The split that a folder name or a cell such as `Validation` stands for."""
    match = _SPLIT_NAME.fullmatch(word.strip())
    return match.lastgroup if match else None


def is_image(name: str) -> bool:
    return name.lower().endswith(_IMAGE_SUFFIXES)


def few(names: Iterable[str], limit: int = 5) -> str:
    """The first few of `names`, for a message."""
    names = list(names)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def printable(text: str) -> str:
    """A file name that is not UTF-8 still opens, but cannot be printed or put in a page as it is."""
    return text.encode(errors="replace").decode()
