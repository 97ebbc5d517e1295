"""Where in a photo its map says that the fault is."""

import numpy as np
from PIL import Image

from pipeline.tasks.anomaly.photos.cells import SPOT, spots
from stm32_export.frontends.camera.resizing import Layout, Size

_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
_FAINTEST, _DEEPEST = 0.8, 1.5  # scores
_RED = np.array([255, 32, 16])


def worst_spot(cells: np.ndarray) -> tuple[float, float]:
    """Its centre's y and x, as shares of the model's input."""
    means = spots(cells)
    y, x = (np.array(np.unravel_index(means.argmax(), means.shape)) + SPOT / 2) / cells.shape
    return float(y), float(x)


def in_photo(cells: np.ndarray, size: Size, layout: Layout) -> tuple[int, int]:
    """The worst spot's x and y in the photo, which `layout` puts into an input of this size."""
    source, target = layout
    y, x = np.multiply(worst_spot(cells), size)
    across, down = np.clip([(x - target.left) / target.width, (y - target.top) / target.height], 0, 1)
    return round(source.left + across * (source.width - 1)), round(source.top + down * (source.height - 1))


def reason(cells: np.ndarray) -> str:
    if np.mean(cells > 1) > 0.5:
        return "most of the frame"
    y, x = worst_spot(cells)
    return f"at the {_PLACES[int(3 * y)][int(3 * x)]}"


def picture(photo: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The photo, red where it is unusual."""
    heat = Image.fromarray(cells.astype(np.float32)).resize(photo.shape[1::-1], Image.Resampling.BILINEAR)
    cover = np.interp(np.asarray(heat), (_FAINTEST, max(_DEEPEST, cells.max())), (0, 0.6))[..., None]
    return (photo * (1 - cover) + _RED * cover).astype(np.uint8)
