"""Area-averaged resizing. It is all in integers, so that the camera code in C gives the same bytes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

Size = tuple[int, int]  # height, width
Crop = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the sides

WHOLE: Crop = (0, 0, 1, 1)
CROP_BITS = 16  # of a share's fraction


class Rectangle(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return self.height, self.width

    def centred(self, size: Size) -> "Rectangle":
        height, width = size
        return Rectangle(
            self.left + (self.width - width) // 2, self.top + (self.height - height) // 2, width, height
        )


class Layout(NamedTuple):
    source: Rectangle  # what is read of a frame
    target: Rectangle  # and where that lies in the model's input


def crop_edges(crop: Crop) -> list[int]:
    return [round(share * 2**CROP_BITS) for share in crop]


def crop_of(frame: Size, crop: Crop) -> Rectangle:
    """To the nearest pixel, and at least one."""
    sides = frame[::-1] * 2
    left, top, right, bottom = (
        edge * side + 2 ** (CROP_BITS - 1) >> CROP_BITS
        for edge, side in zip(crop_edges(crop), sides, strict=True)
    )
    left, top = min(left, frame[1] - 1), min(top, frame[0] - 1)
    return Rectangle(left, top, max(1, right - left), max(1, bottom - top))


def cropped(array: np.ndarray, crop: Crop) -> np.ndarray:
    """That part of an HxWxC image, or of a batch of them."""
    left, top, width, height = crop_of((array.shape[-3], array.shape[-2]), crop)
    return array[..., top : top + height, left : left + width, :]


def lay_out(frame: Size, size: Size, mode: str, crop: Crop = WHOLE) -> Layout:
    """What `cropped` and then `resize` do to a frame."""
    source, target = crop_of(frame, crop), crop_of(size, WHOLE)
    if mode == "crop":
        return Layout(source.centred(fit_inside(size, source.size)), target)
    return Layout(source, target.centred(fit_inside(source.size, size)) if mode == "pad" else target)


def resize(array: np.ndarray, size: Size, mode: str) -> np.ndarray:
    """Bring a uint8 HxWxC image, or a batch of them, to `size` by `crop`, `pad` or `stretch`."""
    height, width = array.shape[-3:-1]
    if (height, width) == tuple(size):
        return array
    if mode == "crop":
        return _stretch(_centre(array, fit_inside(size, (height, width))), size)
    if mode == "pad":
        padded = np.zeros((*array.shape[:-3], *size, array.shape[-1]), np.uint8)
        inner = fit_inside((height, width), size)
        _centre(padded, inner)[...] = _stretch(array, inner)
        return padded
    if mode == "stretch":
        return _stretch(array, size)
    raise ValueError(f"Unknown resize mode {mode!r}")


def fit_inside(shape: Size, box: Size) -> Size:
    """The largest size with the proportions of `shape` that fits in `box`, to the nearest pixel."""
    (height, width), (box_height, box_width) = shape, box
    if width * box_height > height * box_width:
        return max(1, (2 * height * box_width + width) // (2 * width)), box_width
    return box_height, max(1, (2 * width * box_height + height) // (2 * height))


def _centre(array: np.ndarray, size: Size) -> np.ndarray:
    top, left = (array.shape[-3] - size[0]) // 2, (array.shape[-2] - size[1]) // 2
    return array[..., top : top + size[0], left : left + size[1], :]


def _stretch(array: np.ndarray, size: Size) -> np.ndarray:
    area = array.shape[-3] * array.shape[-2]
    rows = _sum_rows(array, size[0])
    sums = _sum_rows(np.ascontiguousarray(rows.swapaxes(-3, -2)), size[1]).swapaxes(-3, -2)
    return ((sums + area // 2) // area).astype(np.uint8, order="C")


def _sum_rows(array: np.ndarray, count: int) -> np.ndarray:
    """`count` weighted sums of rows. It never holds more than `count` rows in a wide type."""
    sums = np.zeros((*array.shape[:-3], count, *array.shape[-2:]), np.int64)
    for rows, weights in _taps(array.shape[-3], count):
        sums += array[..., rows, :, :] * weights
    return sums


@lru_cache(maxsize=256)
def _taps(source: int, target: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The first source row under each target row and their overlap, then the second, and so on.

    Lengths are in units that make a source row `target` long and a target row `source` long.
    """
    starts = np.arange(target, dtype=np.int64) * source
    rows = starts // target + np.arange(source // target + 2)[:, None]
    overlaps = (np.minimum(starts + source, (rows + 1) * target) - np.maximum(starts, rows * target)).clip(0)
    taps = zip(rows.clip(max=source - 1), overlaps, strict=True)
    return [(row, overlap[:, None, None]) for row, overlap in taps if overlap.any()]
