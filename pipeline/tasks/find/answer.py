"""From the model's grid to points. templates/answer.c.j2 gives the same integers on the chip."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.tasks.find.grid import PLACE_OUTPUTS, PLACE_SPAN, STRIDE
from stm32_export.frontends.answer import Answer
from stm32_export.frontends.camera.resizing import Layout, Size

CELL = 256  # a cell's side, in the units of a place
LEAST_SPACING = 3 * CELL // 4  # and that between objects of different classes
USUAL_THRESHOLD = 0.4  # the best of most models

_ROOM, _OBJECT_BYTES = 16, 20  # the application's array of model_object


def as_scores(probabilities: np.ndarray) -> np.ndarray:
    """As an int8 sigmoid gives them."""
    return (np.rint(np.asarray(probabilities) * 256) - 128).clip(-128, 127).astype(np.int8)


class Points(NamedTuple):
    """The objects of one output, the surest first."""

    places: np.ndarray  # across and down, a row for each
    classes: np.ndarray
    scores: np.ndarray  # int8's values: 256ths from -128

    @property
    def confidences(self) -> np.ndarray:
        return (self.scores + 128) / 256

    @property
    def percents(self) -> np.ndarray:
        return ((self.scores + 128) * 100 + 128) // 256

    def at(self, index: np.ndarray | tuple[np.ndarray, ...]) -> "Points":
        return Points(*(values[index] for values in self))

    def rows(self, grid: tuple[int, int]) -> np.ndarray:
        """A row for each: x and y as shares of the input's sides, and the class."""
        return np.column_stack([self.places / np.multiply(grid[::-1], CELL), self.classes])

    def in_frame(self, layout: Layout) -> "Points":
        """In whole pixels of the frame."""
        source, target = layout
        unit = CELL // STRIDE
        lengths = np.array([target.width, target.height]) * unit
        within = (self.places - np.array([target.left, target.top]) * unit).clip(0, lengths - 1)
        return self._replace(
            places=(source.left, source.top) + within * (source.width, source.height) // lengths
        )


@dataclass(frozen=True)
class Finder(Answer):
    """A cell is an object if its best class reaches that class's threshold, and no better cell puts its own
    point within the spacing.
    """

    templates = Path(__file__).parent / "templates"
    function, input_function = "model_find", "model_find_input"
    printing_functions = ("model_objects", "model_count", "model_label")

    labels: tuple[str, ...]
    grid: tuple[int, int]  # rows and columns
    thresholds: tuple[int, ...]  # each class's least score
    spacings: tuple[int, ...]  # each class's least distance between two objects, in the units of a place

    @property
    def constants(self) -> dict[str, int]:
        """For the templates."""
        return {"stride": STRIDE, "cell": CELL, "span": PLACE_SPAN, "least_spacing": LEAST_SPACING}

    @property
    def flash_bytes(self) -> int:
        return 1600 + len(self.labels) * (max(len(label.encode()) for label in self.labels) + 4)

    @property
    def buffer_bytes(self) -> int:
        return _ROOM * _OBJECT_BYTES

    @property
    def instructions(self) -> int:
        """For a frame that is full of objects."""
        return self.grid[0] * self.grid[1] * (250 + 50 * len(self.labels))

    def outcomes(self, outputs: np.ndarray) -> np.ndarray:
        return np.array([len(points.classes) for points in self.points(outputs)])

    def points(self, outputs: np.ndarray) -> list[Points]:
        """For each of the model's int8 `outputs`."""
        cells = outputs.reshape(len(outputs), *self.grid, len(self.labels) + PLACE_OUTPUTS).astype(np.int32)
        by_class, away = cells[..., :-PLACE_OUTPUTS], cells[..., -PLACE_OUTPUTS:]
        middles = np.moveaxis(np.indices(self.grid)[::-1], 0, -1) * CELL + CELL // 2
        best = Points(middles + PLACE_SPAN * away, by_class.argmax(axis=-1), by_class.max(axis=-1))
        passing = np.array(np.nonzero(best.scores >= np.take(self.thresholds, best.classes)))
        kept, found = passing[:, ~self._beaten(best, *passing)], []
        for index in range(len(outputs)):
            points = best.at(tuple(kept[:, kept[0] == index]))
            inside = points.places.clip(0, np.multiply(self.grid[::-1], CELL) - 1)
            found.append(points._replace(places=inside).at(np.argsort(-points.percents, kind="stable")))
        return found

    def _beaten(self, best: Points, photo: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """For each of these cells, whether a better one is too near. `best` has every cell's point."""
        own, beaten = best.at((photo, row, column)), np.zeros(len(photo), bool)
        spacing = np.take(self.spacings, own.classes)
        reach = spacing // CELL + 2
        for down, across in product(range(-reach.max(initial=0), reach.max(initial=0) + 1), repeat=2):
            y, x = row + down, column + across
            looks = (y >= 0) & (y < self.grid[0]) & (x >= 0) & (x < self.grid[1])
            looks &= max(abs(down), abs(across)) <= reach
            other = best.at((photo, y * looks, x * looks))
            better = other.scores + ((down, across) < (0, 0)) > own.scores  # of equals, the first
            least = np.where(other.classes == own.classes, spacing, LEAST_SPACING)
            beaten |= looks & better & (np.square(other.places - own.places).sum(axis=-1) < least**2)
        return beaten


def finder_for(
    labels: Sequence[str], size: Size, thresholds: Sequence[float] = (), spacings: Sequence[int] = ()
) -> Finder:
    """`thresholds` are confidences. Without them or `spacings`, every class has the usual ones."""
    least = np.ceil(np.multiply(thresholds or [USUAL_THRESHOLD] * len(labels), 256)) / 256
    grid = size[0] // STRIDE, size[1] // STRIDE
    return Finder(
        tuple(labels),
        grid,
        tuple(as_scores(least).tolist()),
        tuple(spacings or [LEAST_SPACING] * len(labels)),
    )
