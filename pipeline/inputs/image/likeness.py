"""Tells a copy of a photo even after it was scaled or compressed again."""

from collections.abc import Iterable

import numpy as np

from stm32_export.frontends.camera.resizing import resize

_SIDE = 16
_SAME_LEVELS = 2.5  # root mean square. Another JPEG quality or size moves a thumbnail by about 1
_ROWS_AT_ONCE = 512


def thumbnails(images: Iterable[np.ndarray]) -> np.ndarray:
    """A row for each image."""
    return np.array([resize(image, (_SIDE, _SIDE), "stretch").ravel() for image in images], np.uint8)


def are_copies(candidates: np.ndarray, originals: np.ndarray) -> list[bool]:
    """For each thumbnail of `candidates`, whether one of `originals` shows the same picture."""
    known = originals.astype(np.float32) - 128
    squares, found = (known**2).sum(axis=1), []
    for start in range(0, len(candidates), _ROWS_AT_ONCE):
        rows = candidates[start : start + _ROWS_AT_ONCE].astype(np.float32) - 128
        nearest = (squares - 2 * rows @ known.T).min(axis=1) + (rows**2).sum(axis=1)
        found += (nearest < _SAME_LEVELS**2 * known.shape[1]).tolist()
    return found
