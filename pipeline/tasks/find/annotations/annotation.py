"""What a file says of one photo, whatever its format."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

Pair = tuple[float, float]  # across, down


class Mark(NamedTuple):
    """The upright box around one object. A point's has no area."""

    label: str
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, label: Any, points: Iterable[Iterable[Any]]) -> Self:
        """The numbers may still be text."""
        across, down = zip(*([float(value) for value in point] for point in points), strict=True)
        if not all(map(math.isfinite, across + down)):
            raise ValueError("a coordinate is not a finite number")
        if label is None or not str(label).strip():
            raise ValueError("an object has no class")
        return cls(str(label), min(across), min(down), max(across), max(down))

    @classmethod
    def from_corner(cls, label: Any, *numbers: Any) -> Self:
        left, top, width, height = map(float, numbers)
        return cls.around(label, [(left, top), (left + width, top + height)])

    @classmethod
    def from_centre(cls, label: Any, *numbers: Any) -> Self:
        x, y, width, height = map(float, numbers)
        return cls.from_corner(label, x - width / 2, y - height / 2, width, height)

    @property
    def corners(self) -> list[Pair]:
        return [(x, y) for x in (self.left, self.right) for y in (self.top, self.bottom)]

    @property
    def centre(self) -> Pair:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def turned(self, degrees: float, pivot: Pair) -> Self:
        """The box around this one when that is turned clockwise, in pixels."""
        turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
        origin = complex(*pivot)
        points = ((complex(*corner) - origin) * turn + origin for corner in self.corners)
        return self.around(self.label, ((point.real, point.imag) for point in points)) if degrees else self

    def scaled(self, across: float, down: float) -> Self:
        return self.around(self.label, ((x * across, y * down) for x, y in self.corners))


@dataclass(frozen=True)
class Annotation:
    photo: str  # as the file writes it
    marks: list[Mark]  # in pixels, unless `in_shares`
    size: Pair | None = None  # of the photo that was annotated, if the file says
    in_shares: bool = False  # of the photo's sides
    split: str | None = None
    is_sidecar: bool = False  # the file is named after its photo, which outlives the name that it writes
    unusable: str = ""  # why the marks are not all of the photo's objects, in words that follow "that"
    remark: str = ""  # a choice that was made in reading it, in words that follow "For N photos,"


def stated_size(width: Any, height: Any) -> Pair | None:
    """Tools write 0 when they could not open the photo."""
    size = float(width or 0), float(height or 0)
    return size if all(size) else None
