"""Negatives with their fine texture taken out.

Most collections of other things are busy pictures. Shown only those, a model learns that texture means "none
of these", and is sure of whatever is smooth.
"""

import numpy as np

from pipeline.inputs.image.library import cv2
from pipeline.training.augmenting import Context

_SHARE = 0.4
_CELL_PIXELS = (2, 6)


def coarsened(images: np.ndarray, negative: np.ndarray, context: Context) -> np.ndarray:
    """The batch, with some of the rows that `negative` marks blurred or in blocks."""
    images, (height, width), rng = images.copy(), images.shape[1:3], context.rng
    for row in np.flatnonzero(negative & (rng.random(len(images)) < _SHARE * context.strength)):
        cell = rng.uniform(*_CELL_PIXELS)
        cells = max(1, round(width / cell)), max(1, round(height / cell))
        small = cv2.resize(images[row], cells, interpolation=cv2.INTER_AREA)
        method = cv2.INTER_NEAREST if rng.random() < 0.5 else cv2.INTER_LINEAR
        images[row] = np.atleast_3d(cv2.resize(small, (width, height), interpolation=method))
    return images
