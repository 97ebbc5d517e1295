"""A photo's objects as its entry holds them: a box for each, even for a point."""

import json
from collections import defaultdict
from statistics import median

import numpy as np

from pipeline.tasks.find.annotations.annotation import Mark
from pipeline.tasks.find.annotations.reading import Photo

_DECIMALS = 4  # of a share: under a pixel of the largest frame
_POINT_SIDE = 1 / 8  # of the photo's longer side, at most


def boxes_of(truth: str, classes: list[str]) -> np.ndarray:
    """An entry's objects, in shares of the upright photo's sides."""
    rows = [(*corners, classes.index(name)) for name, *corners in json.loads(truth or "[]")]
    return np.array(rows, float).reshape(-1, 5)


def point_sides_of(trained: list[Photo]) -> dict[str, float]:
    """By class, the side of the square that a point stands for, as a share of the photo's longer side.

    It is that of the class's boxes, or else the usual distance from a point to the next.
    """
    boxed, apart = defaultdict(list), defaultdict(list)
    for photo in trained:
        marks = [mark.scaled(*np.divide(photo.size, max(photo.size))) for mark in photo.marks]
        middles = np.array([mark.centre for mark in marks])
        for mark in marks:
            if not _is_point(mark):
                boxed[mark.label].append(min(mark.right - mark.left, mark.bottom - mark.top))
            else:
                distances = np.linalg.norm(middles - mark.centre, axis=1)
                apart[mark.label].append(distances[distances > 0].min(initial=_POINT_SIDE))
    return {name: median(sides) for name, sides in (apart | boxed).items()}


def _is_point(mark: Mark) -> bool:
    return min(mark.right - mark.left, mark.bottom - mark.top) < 10**-_DECIMALS


def truth_of(photo: Photo, point_sides: dict[str, float]) -> str:
    rows = []
    for mark in photo.marks:
        if _is_point(mark):  # or a level line. Near the edge the box shrinks, so that its centre stays
            least = point_sides[mark.label] * max(photo.size) / np.array(photo.size)
            room = 2 * np.minimum(mark.centre, 1 - np.array(mark.centre)).clip(least / 8)
            sides = np.maximum(np.minimum(least, room), (mark.right - mark.left, mark.bottom - mark.top))
            mark = Mark.from_centre(mark.label, *mark.centre, *sides)
        rows.append((mark.label, *(round(value, _DECIMALS) for value in mark[1:])))
    return json.dumps(sorted(rows))
