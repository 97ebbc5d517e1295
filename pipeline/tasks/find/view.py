"""A photo's objects as the model sees them, after `input.crop` and resizing."""

import numpy as np

from pipeline.data.store import Split
from pipeline.tasks.find.grid import clipped
from pipeline.tasks.find.truth import boxes_of
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import Crop, Layout, Rectangle, Size

_IN_VIEW = 0.5  # of a box's area. With less, the object is outside the view


def within(boxes: np.ndarray, part: Crop) -> np.ndarray:
    """Those that are in view in a part of the picture, in shares of that part."""
    corner, sides = np.tile(part[:2], 2), np.tile(np.subtract(part[2:], part[:2]), 2)
    seen, shares = clipped(np.column_stack([(boxes[:, :4] - corner) / sides, boxes[:, 4]]))
    return seen[shares >= _IN_VIEW]


def in_view(boxes: np.ndarray, photo: Size, layout: Layout, size: Size) -> np.ndarray:
    """From shares of the photo to shares of an input of `size`."""
    seen = within(boxes, _in_shares(layout.source, photo))
    (left, top, right, bottom) = _in_shares(layout.target, size)
    seen[:, :4] = seen[:, :4] * np.tile((right - left, bottom - top), 2) + np.tile((left, top), 2)
    return seen


def photo_sizes(split: Split) -> list[Size]:
    return [(origin.placement.height, origin.placement.width) for origin in split.origins if origin.placement]


def boxes_in(split: Split, camera: Camera, classes: list[str], sensed: bool = False) -> list[np.ndarray]:
    """For each photo of the split. With `sensed`, as it is after passing through the camera's frame."""
    return [
        in_view(boxes_of(origin.truth, classes), photo, camera.lay_out(photo, sensed), camera.shape[:2])
        for origin, photo in zip(split.origins, photo_sizes(split), strict=True)
    ]


def in_photo(places: np.ndarray, layout: Layout, size: Size) -> np.ndarray:
    """From shares of an input of `size` to whole pixels of the photo."""
    source, target = layout
    within_target = places * size[::-1] - (target.left, target.top)
    return (within_target * (source.width / target.width, source.height / target.height)).astype(
        int
    ) + source[:2]


def _in_shares(part: Rectangle, whole: Size) -> Crop:
    height, width = whole
    return (
        part.left / width,
        part.top / height,
        (part.left + part.width) / width,
        (part.top + part.height) / height,
    )
