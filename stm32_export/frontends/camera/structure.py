"""How much there is to see in a model's input. templates/structure.c.j2 gives the same integers."""

import numpy as np

_CELLS = 16  # along the shorter side, if the cells are then at least 2 pixels wide


def structure(inputs: np.ndarray) -> np.ndarray:
    """For each of the int8 NHWC `inputs`, in sixteenths of a level. A blank frame's is 0, or nearly.

    It is the mean third difference between neighbouring cells, which no colour, gradient or vignette
    has, less what noise explains: averaging divides noise by a cell's side, and leaves a picture as it is.
    """
    _, height, width, _ = inputs.shape
    side = max(2, min(height, width) // _CELLS) if max(height, width) >= 8 else 1
    pixels = inputs[:, : height // side * side, : width // side * side]
    coarse, coarse_count, fine, fine_count = np.zeros((4, len(inputs)), np.int64)
    for image in (pixels, pixels.swapaxes(1, 2)):
        count, rows, columns, channels = image.shape
        cells = image.reshape(count, rows // side, side, columns // side, side, channels)
        steps = np.diff(cells.sum(axis=(2, 4), dtype=np.int32), 3, axis=2)
        coarse += (np.abs(steps).sum(axis=2) // side**2).sum(axis=(1, 2))
        coarse_count += np.prod(steps.shape[1:])
        steps = np.diff(image[:, ::side].astype(np.int16), 3, axis=2)
        fine += np.abs(steps).sum(axis=(1, 2, 3))
        fine_count += np.prod(steps.shape[1:])
    picture = coarse * 16 // np.maximum(coarse_count, 1)
    noise = fine // side * 20 // np.maximum(fine_count, 1)
    return np.maximum(picture - noise, 0)
