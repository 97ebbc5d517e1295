"""Where things are in a photo.

*Boxes* are an array with a row for each object: left, top, right and bottom as shares of the picture's sides,
and the class.
"""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # listing the data imports this module, and NumPy is slow to import
    import numpy as np


class Shape(NamedTuple):
    """Of a photo's file."""

    stored_size: tuple[int, int]  # across and down, before it is turned upright
    orientation: int  # as EXIF has it: 1 is upright, and 5 to 8 lie on their side

    @property
    def size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


class Scene(NamedTuple):
    pixels: "np.ndarray"  # uint8, height x width x channels
    boxes: "np.ndarray"  # they may hang over the edge
