"""Changes to a normal photo: some that are no fault, and some made-up blemishes."""

from collections.abc import Callable

import cv2
import numpy as np

SHIFT, DEGREES = 0.05, 6  # the most that a part lies off, as a share of the side, and turned
_ZOOM, _LIGHT = 0.02, 0.06

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def changed(photos: np.ndarray, change: Change, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.stack([change(photo, rng) for photo in photos])


def moved(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same part a little shifted and turned, in slightly other light."""
    size = np.array(photo.shape[1::-1])
    centre, zoom = ((size - 1) / 2).tolist(), 1 + rng.uniform(-_ZOOM, _ZOOM)
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(-DEGREES, DEGREES) * (rng.random() < 0.7), zoom)
    matrix[:, 2] += rng.uniform(-SHIFT, SHIFT, 2) * size * (rng.random() < 0.8)
    border = cv2.BORDER_REPLICATE if rng.random() < 0.5 else cv2.BORDER_REFLECT_101
    view = cv2.warpAffine(photo, matrix, size.tolist(), flags=cv2.INTER_CUBIC, borderMode=border)
    return _as_pixels(view.reshape(photo.shape) * (1 + rng.uniform(-_LIGHT, _LIGHT)))


def blemished(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A crack or a patch somewhere, filled with something else."""
    pixels = photo.astype(np.float32)
    is_crack = rng.random() < 0.3
    mask = (_crack if is_crack else _patch)(photo.shape[:2], rng)
    filling = _paint if is_crack else _FILLINGS[rng.integers(len(_FILLINGS))]
    return _as_pixels(pixels + (filling(pixels, rng) - pixels) * mask[..., None])


def _crack(size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.3, rng.integers(3, 14)).cumsum()
    steps = np.stack([np.cos(angles), np.sin(angles)], axis=1) * min(size) / 20
    points = (rng.uniform(0.1, 0.9, 2) * size[::-1] + steps.cumsum(axis=0)).astype(np.int32)
    line = cv2.polylines(np.zeros(size, np.uint8), [points], False, 255, int(rng.integers(1, 3)), cv2.LINE_AA)
    return cv2.GaussianBlur(line / np.float32(255), (0, 0), rng.uniform(0.3, 0.8))


def _patch(size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    reach = min(size) * np.exp(rng.uniform(np.log(0.02), np.log(0.2)))
    corners = rng.uniform(0.1, 0.9, 2) * size[::-1] + rng.normal(0, reach, (6, 2))
    patch = cv2.fillPoly(np.zeros(size, np.float32), [corners.astype(np.int32)], 1)
    return cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.3, 2))


def _paint(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    colour = rng.choice([0, 255]) + rng.normal(0, 40, pixels.shape[2])
    return pixels + (colour - pixels) * rng.uniform(0.15, 0.7)


def _grain(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.normal(size=np.maximum(2, pixels.shape[:2] // rng.integers(1, 12, 1))).astype(np.float32)
    noise = cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]
    return pixels + noise * rng.uniform(8, 40) * rng.uniform(0.7, 1.3, pixels.shape[2])


def _elsewhere(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre = rng.uniform(0.3, 0.7, 2) * pixels.shape[1::-1]
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), 1)
    turned = cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT_101)
    return turned.reshape(pixels.shape)


def _smear(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(2, 6)).reshape(pixels.shape)


def _as_pixels(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)


_FILLINGS: tuple[Change, ...] = (
    *(_paint, _grain, _elsewhere) * 2,
    _smear,
)
