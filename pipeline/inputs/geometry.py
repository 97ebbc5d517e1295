"""What a kind of input gives a task that says where things are. Only photos have it.

*Boxes* are an array with a row for each object: left, top, right and bottom as shares of the picture's sides,
and the class.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.config.base import Call
from pipeline.training.augmenting import Context


class Shape(NamedTuple):
    """Of a photo's file."""

    stored_size: tuple[int, int]  # across and down, before it is turned upright
    orientation: int  # as EXIF has it: 1 is upright, and 5 to 8 lie on their side

    @property
    def size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


class Scene(NamedTuple):
    pixels: np.ndarray  # uint8, height x width x channels
    boxes: np.ndarray  # they may hang over the edge


Mover = Callable[[Sequence[Scene], Context], list[Scene]]


class Geometry(ABC):
    @abstractmethod
    def measure(self, content: bytes) -> Shape | None:
        """Without decoding it. None for a file that cannot be read."""

    @abstractmethod
    def read(self, file: Path | str, color: str) -> np.ndarray:
        """Every pixel of the upright photo."""

    @abstractmethod
    def mover(self, calls: Sequence[Call]) -> Mover:
        """`augment.transforms`, applied to pixels and boxes alike. Each thread needs its own."""

    @abstractmethod
    def try_moving(self, calls: Sequence[Call], scenes: Sequence[Scene]) -> None:
        """Refuses a transform that fails on them, or that would move the pixels and leave the boxes."""
