"""What the model says of each cell, and what it should say.

A cell has a sigmoid for each class, which peaks where an object's centre lies. Two more tell where that
centre is, across and down: 0 to 1 spans the cell and its two neighbours.
Boxes are as in `inputs/image/geometry.py`.
"""

from collections.abc import Sequence

import numpy as np

STRIDE = 8  # pixels of the input to a cell's side
SIDE_MULTIPLE = 2 * STRIDE  # of the input, since the model doubles a coarser grid
PLACE_OUTPUTS = 2
PLACE_SPAN = 3  # cells

_SPREAD = 0.2  # a peak's standard deviation, as a share of the box's side
_LEAST_SPREAD = 0.4  # cells
_WHOLE_ENOUGH = 0.7  # of a box's area. With less in view, its class and centre may be a guess
_ALMOST = 0.99  # the loss neither rewards nor blames a point at such a height


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:4]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:4] - boxes[:, :2]


def object_counts(photos: Sequence[np.ndarray], classes: int) -> list[int]:
    """Of each class, from the boxes of each photo."""
    return np.bincount(np.concatenate(photos)[:, 4].astype(int), minlength=classes).tolist()


def clipped(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of each box that is in the picture, and its share of the box's area."""
    inside = np.column_stack([boxes[:, :4].clip(0, 1), boxes[:, 4]])
    return inside, sides(inside).prod(axis=1) / sides(boxes).prod(axis=1).clip(1e-12)


def targets(
    boxes: np.ndarray, size: tuple[int, int], classes: int, shown: np.ndarray | float = 1
) -> np.ndarray:
    """For a picture of `size`: rows x columns x the model's outputs, and then the weight of the place.

    A box may hang over the edge, or be `shown` only in part. Only a whole object's own cell is 1.
    """
    rows, columns = size[0] // STRIDE, size[1] // STRIDE
    wanted = np.zeros((rows, columns, classes + PLACE_OUTPUTS + 1), np.float32)
    boxes, shares = clipped(boxes)
    shares = np.minimum(shares, shown)
    boxes, whole = boxes[shares > 0], shares[shares > 0] >= _WHOLE_ENOUGH
    if not len(boxes):
        return wanted
    labels, (x, y) = boxes[:, 4].astype(int), (centres(boxes) * (columns, rows)).T
    wide, tall = (sides(boxes) * (columns, rows) * _SPREAD).clip(_LEAST_SPREAD).T[..., None, None]
    # From each cell's middle to each object's centre, as objects x rows x columns.
    across = x[:, None, None] - (np.arange(columns) + 0.5)
    down = y[:, None, None] - (np.arange(rows)[:, None] + 0.5)
    heights = np.exp(-0.5 * (across / wide) ** 2) * np.exp(-0.5 * (down / tall) ** 2) * _ALMOST
    own = np.arange(len(boxes)), y.astype(int).clip(max=rows - 1), x.astype(int).clip(max=columns - 1)
    heights[own] = np.where(whole, 1, _ALMOST)
    for label in set(labels):
        wanted[..., label] = heights[labels == label].max(axis=0)

    distances = np.maximum(np.abs(across), np.abs(down))
    nearest, (row, column) = distances.argmin(axis=0), np.indices((rows, columns))
    in_reach = distances[nearest, row, column] < PLACE_SPAN / 2
    away = np.stack([across[nearest, 0, column], down[nearest, row, 0]], axis=-1)
    wanted[..., classes:-1] = (away / PLACE_SPAN + 0.5).clip(0, 1)
    wanted[..., -1] = heights[nearest, row, column] * in_reach * whole[nearest]
    return wanted
