"""How much there is to see in a model's input. templates/structure.c.j2 gives the same integers."""

import numpy as np

BLANK_LIMIT = 12  # levels. Simulated covered lenses measure 9 or less, and most photos of waste over 80

_CELLS = 16  # along the shorter side, if the cells are then at least 2 pixels wide
_NOISE_PEAK = 5  # the largest of some hundred noisy values, over their mean


def structure(inputs: np.ndarray) -> np.ndarray:
    """The sharpest feature of each of the int8 NHWC `inputs`, in levels. A blank frame's is 0, or nearly.

    It is the largest third difference between neighbouring cells, which no colour, gradient or vignette has,
    less what noise explains: averaging divides noise by a square's side, and leaves a picture as it is. Noise
    is measured on half cells, since JPEG, demosaicing and upscaling make neighbouring pixels' noise alike.
    """
    _, height, width, _ = inputs.shape
    side = max(2, min(height, width) // _CELLS) if max(height, width) >= 8 else 1
    return np.array([_structure(_without_bars(image), side) for image in inputs], np.int64)


def _structure(image: np.ndarray, side: int) -> int:
    grain = max(side // 2, 1)
    peak, fine = _steps(image, side, side).max(initial=0) // side**2, _steps(image, side, grain)
    noise = fine.sum() // (side * grain) * _NOISE_PEAK // max(fine.size, 1)
    return max(peak - noise, 0) // image.shape[2]


def _steps(image: np.ndarray, apart: int, side: int) -> np.ndarray:
    """The third differences between the sums of squares, on lines that lie `apart`, across and down."""
    steps = []
    for pixels in (image, image.swapaxes(0, 1)):
        lines, squares, channels = pixels.shape[0] // apart, pixels.shape[1] // side, pixels.shape[2]
        cut = pixels[: lines * apart, : squares * side].reshape(lines, apart, squares, side, channels)
        sums = cut[:, :side].sum(axis=1, dtype=np.int32).sum(axis=2)
        steps.append(np.abs(np.diff(sums, 3, axis=1)).sum(axis=2).ravel())
    return np.concatenate(steps)


def _without_bars(image: np.ndarray) -> np.ndarray:
    """The black bars of `resize: pad` are no feature. They are equal, to a pixel, and on one axis alone."""
    rows, columns = (np.flatnonzero((image > -128).any(axis=others)) for others in ((1, 2), (0, 2)))
    if rows.size:
        inner = image[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        spare_rows, spare_columns = np.subtract(image.shape, inner.shape)[:2]
        if not (spare_rows and spare_columns) and (rows[0], columns[0]) == (
            spare_rows // 2,
            spare_columns // 2,
        ):
            return inner
    return image
