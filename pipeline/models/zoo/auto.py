"""Picks a model of our own family, and an input size, for a board."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

Size = tuple[int, int]

# Longest side and width, from the largest down. Each costs about the same as the last, or less.
_LADDER = [(128, 1.5), (128, 1.25), (128, 1.0), (96, 1.0), (80, 1.0), (64, 1.0), (64, 0.75), (48, 0.75)]
_LADDER += [(48, 0.5), (32, 0.5), (32, 0.375), (32, 0.25), (24, 0.25)]
_DEFAULT_SIDE = 96
_RESNET_SIDE = 32  # they keep the whole resolution for their first stage


class Choice(NamedTuple):
    name: str
    width: float
    size: Size


def default_size(name: str | None, native: Size) -> Size:
    """For a model that the user chose."""
    return _size_within(_RESNET_SIDE if (name or "").startswith("resnet") else _DEFAULT_SIDE, native)


def candidates(size: Size | None, native: Size, images: int, width: float | None = None) -> list[Choice]:
    """From the largest down. The widest are left out for thumbnails or few photos, to train quickly."""
    largest = (64, 1.0) if images < 500 else (128, 1.0) if max(size or native) <= 40 else _LADDER[0]
    rungs = [
        (size or _size_within(side, native), width or w) for side, w in _LADDER[_LADDER.index(largest) :]
    ]
    return list(dict.fromkeys(Choice(_member_for(s), w, s) for s, w in rungs))


def first_that(suits: Callable[[Choice], bool], choices: list[Choice]) -> Choice | None:
    """The first of `candidates` that suits. Trying one takes seconds, so it bisects."""
    if suits(choices[0]):
        return choices[0]
    index = bisect_left(choices, True, lo=1, key=suits)
    return choices[index] if index < len(choices) and suits(choices[index]) else None


def _member_for(size: Size) -> str:
    """The one whose last feature map is 5 to 10 pixels wide."""
    side = (size[0] * size[1]) ** 0.5
    return "kiln4" if side <= 40 else "kiln8" if side <= 80 else "kiln16"


def _size_within(side: int, native: Size) -> Size:
    """Small images as they are, and a square from anything larger."""
    if max(native) <= side:
        return native
    side = min(side, *native)
    return side, side
