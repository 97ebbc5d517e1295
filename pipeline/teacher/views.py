"""Views: windows on photos, some blended with a second photo. The teacher answers each view once.

A view is a few numbers and no pixels, so the teacher and the student each draw it at their own size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.inputs.image.transforms import at_size

VIEW = np.dtype(
    [
        ("photos", np.int32, 2),
        ("windows", np.float32, (2, 4)),  # top, left, height and width, as shares of the photo's
        ("shares", np.float32, 2),  # of each photo in the blend
    ]
)

_LEAST_SIDE = 0.4
_MOST_STRETCH = 4 / 3


def whole_views(photos: np.ndarray) -> np.ndarray:
    views = np.zeros(len(photos), VIEW)
    views["photos"], views["windows"], views["shares"] = photos[:, None], (0, 0, 1, 1), (1, 0)
    return views


def random_views(photos: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each of `photos` comes first about equally often. Half of the views are blends."""
    views = np.zeros(count, VIEW)
    views["photos"] = np.stack([np.resize(rng.permutation(photos), count), rng.choice(photos, count)], 1)
    stretch = _MOST_STRETCH ** (rng.uniform(-0.5, 0.5, (count, 2, 1)) * [1, -1])
    sides = (rng.uniform(_LEAST_SIDE, 1, (count, 2, 1)) * stretch).clip(max=1)
    views["windows"] = np.concatenate([rng.random((count, 2, 2)) * (1 - sides), sides], axis=2)
    second = rng.uniform(0, 0.5, count) * (rng.random(count) < 0.5)
    views["shares"] = np.stack([1 - second, second], 1)
    return views


@dataclass(frozen=True)
class Views:
    """Indexed by rows, it gives their pixels, as an array of images does."""

    views: np.ndarray
    photos: Sequence[np.ndarray]  # of any sizes
    size: tuple[int, int]

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.stack([draw(view, self.photos, self.size) for view in self.views[rows]])


def draw(view: np.void, photos: Sequence[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    shares = view["shares"][view["shares"] > 0]
    parts = [
        _window(photos[photo], window) for photo, window in zip(view["photos"], view["windows"], strict=True)
    ]
    images = at_size(parts[: len(shares)], size)
    return images[0] if len(shares) == 1 else np.rint(np.tensordot(shares, images, 1)).astype(np.uint8)


def _window(photo: np.ndarray, window: np.ndarray) -> np.ndarray:
    top, left, height, width = np.rint(window * np.tile(photo.shape[:2], 2)).astype(int)
    return photo[top : top + height, left : left + width]
