"""Training pictures that are pieced together from several photos.

A few photos then give many arrangements, and no object can be known by its place or its neighbours. Pieces
keep the deployed scale at every resolution, for an object's size may be all that tells its class.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from pipeline.inputs.image.geometry import Scene
from pipeline.tasks.find.grid import STRIDE, centres, clipped, sides, targets
from stm32_export.frontends.camera.resizing import Size

_ON_AN_OBJECT = 0.5  # the share of pieces that are cut around one, since most of a photo is background
_PIECED = 0.7  # the share of pictures that have a seam along one axis
_LEAST_PIECE = 0.3  # of the picture's side


@dataclass(frozen=True)
class Mosaic:
    size: Size
    classes: int
    object_side: float  # no piece is narrower, or objects would seldom be whole
    strength: float  # at 0, a picture is one piece

    def of(
        self, scenes: Sequence[Scene], first: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A picture and its targets, with a piece of the `first` scene and of those after it."""
        picture = np.zeros((*self.size, scenes[0].pixels.shape[2]), np.uint8)
        wanted = targets(np.empty((0, 5)), self.size, self.classes)
        spans = [pairwise(self._seams(side // STRIDE, rng)) for side in self.size]
        for turn, ((top, bottom), (left, right)) in enumerate(product(*spans)):
            area = picture[top * STRIDE : bottom * STRIDE, left * STRIDE : right * STRIDE]
            boxes, shown = _fill(area, scenes[(first + turn) % len(scenes)], rng)
            wanted[top:bottom, left:right] = targets(boxes, area.shape[:2], self.classes, shown)
        return picture, wanted

    def _seams(self, cells: int, rng: np.random.Generator) -> list[int]:
        least = math.ceil(max(_LEAST_PIECE * cells, self.object_side / STRIDE))
        if 2 * least > cells or rng.random() >= _PIECED * self.strength:
            return [0, cells]
        return [0, int(rng.integers(least, cells - least + 1)), cells]


def object_side(photos: Sequence[np.ndarray], size: Size) -> float:
    """The longer side of a typical box, in pixels of an input of `size`."""
    return float(np.median((sides(np.concatenate(photos)) * size[::-1]).max(axis=1)))


def _fill(area: np.ndarray, scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Copies a part of the scene there, or all of a smaller one.

    Returns the boxes in shares of the area, and how much of each the scene itself shows.
    """
    whole, part = np.array(scene.pixels.shape[1::-1]), np.array(area.shape[1::-1])
    least, most = np.minimum(whole - part, 0), np.maximum(whole - part, 0)
    corner = rng.integers(least, most + 1)
    if len(scene.boxes) and rng.random() < _ON_AN_OBJECT:
        around = rng.choice(centres(scene.boxes)) * whole - rng.uniform(0.2, 0.8, 2) * part
        corner = around.astype(int).clip(least, most)
    (left, top), (x, y), (width, height) = corner.clip(0), (-corner).clip(0), np.minimum(whole, part)
    area[y : y + height, x : x + width] = scene.pixels[top : top + height, left : left + width]
    corners = (scene.boxes[:, :4] * np.tile(whole, 2) - np.tile(corner, 2)) / np.tile(part, 2)
    return np.column_stack([corners, scene.boxes[:, 4]]), clipped(scene.boxes)[1]
