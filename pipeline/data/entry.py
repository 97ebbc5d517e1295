"""One labelled file, how splits are named, and how files are named in messages."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sized
from functools import lru_cache
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SPLITS = ("train", "val", "test")

_SPLIT_NAME = re.compile(
    r"(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation|ate)?)?|dev)|(?P<test>test(?:ing)?))"
    r"(?:[ _-]?(?:set|data|images))?",
    re.IGNORECASE,
)


class Unreadable(Exception):
    """Its message says why, in words that follow the file's name."""


class Entry(NamedTuple):
    name: str  # within its source, with forward slashes
    label: str  # its class; for a task with none, what its splits are stratified by
    split: str | None  # None: ours to choose
    digest: str = ""  # of the file's bytes
    truth: str = ""  # what else the task knows of it, such as its objects, in the task's own notation
    group: str = ""  # the person or machine that a table names for it


@lru_cache(maxsize=1024)
def split_named(word: str) -> str | None:
    """The split that a folder name or a cell such as `Validation` stands for."""
    match = _SPLIT_NAME.fullmatch(word.strip())
    return match.lastgroup if match else None


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Those that have the same key together, in the order in which they come."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def few(names: Iterable[str], limit: int = 5) -> str:
    """The first few of `names`, for a message."""
    names = list(names)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def counted(items: Sized, noun: str) -> str:
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"


def printable(text: str) -> str:
    """A file name that is not UTF-8 still opens, but cannot be printed or put in a page as it is."""
    return text.encode(errors="replace").decode()
