"""Views: windows on photos, some turned or blended with a second photo. The teacher answers each view once.

A view is a few numbers and no pixels, so the teacher and the student each draw it at their own size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import cv2
import numpy as np

from pipeline.inputs.image.transforms import at_size

VIEW = np.dtype(
    [
        ("photos", np.int32, 2),
        ("windows", np.float32, (2, 4)),  # top, left, height and width, as shares of the photo's
        ("shares", np.float32, 2),  # of each photo in the blend
        ("turn", np.float32),  # in degrees, anticlockwise
    ]
)

_LEAST_SIDE = 0.4
_MOST_STRETCH = 4 / 3
_MOST_TURN = 45


def whole_views(photos: np.ndarray) -> np.ndarray:
    views = np.zeros(len(photos), VIEW)
    views["photos"], views["windows"], views["shares"] = photos[:, None], (0, 0, 1, 1), (1, 0)
    return views


def seeds_of(contents: Sequence[str], seed: int) -> np.ndarray:
    """A random number for each photo, from the digest of its content."""
    digests = (sha256(f"{seed} {content}".encode()).digest()[:8] for content in contents)
    return np.frombuffer(b"".join(digests), "<u8")


def random_views(photos: np.ndarray, seeds: np.ndarray, count: int) -> np.ndarray:
    """Each of `photos` comes first about equally often. Half of the views are blends, and half are turned.

    A photo's windows follow from its own seed, so a photo that is added leaves the others theirs.
    """
    views, turns = np.zeros(count, VIEW), np.argsort(seeds, kind="stable")
    for number, view in enumerate(views):
        lap, turn = divmod(number, len(photos))
        first = turns[turn]
        rng = np.random.default_rng([int(seeds[first]), lap])
        # Every photo draws a lot to come second, so a new one takes over only its share of the blends.
        lots = seeds * (rng.integers(2**64, dtype=np.uint64) | np.uint64(1))
        view["photos"] = photos[[first, lots.argmax()]]
        stretch = _MOST_STRETCH ** (rng.uniform(-0.5, 0.5, (2, 1)) * [1, -1])
        sides = (rng.uniform(_LEAST_SIDE, 1, (2, 1)) * stretch).clip(max=1)
        view["windows"] = np.hstack([rng.random((2, 2)) * (1 - sides), sides])
        second = rng.uniform(0, 0.5) * (rng.random() < 0.5)
        view["shares"] = 1 - second, second
        view["turn"] = rng.uniform(-_MOST_TURN, _MOST_TURN) * (rng.random() < 0.5)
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
    image = images[0] if len(shares) == 1 else np.rint(np.tensordot(shares, images, 1)).astype(np.uint8)
    return _turned(image, float(view["turn"])) if view["turn"] else image


def _turned(image: np.ndarray, degrees: float) -> np.ndarray:
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return np.atleast_3d(cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT))


def _window(photo: np.ndarray, window: np.ndarray) -> np.ndarray:
    top, left, height, width = np.rint(window * np.tile(photo.shape[:2], 2)).astype(int)
    return photo[top : top + height, left : left + width]
