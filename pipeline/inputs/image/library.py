"""albumentations, imported offline, and the one transform that we add to it."""

from typing import Any

import numpy as np

from stm32_export.environment import environment_restored

with environment_restored():
    import albumentations
    import cv2

__all__ = ["TRANSFORMS", "albumentations", "cv2"]


class Reframe(albumentations.ImageOnlyTransform):
    """A random window on the image, left at its own size so that the image is resampled only once.

    `zoom` is the range of the window's side, as a share of the image's. The window may hang over
    the edge by `shift` of the side, where the image is mirrored.
    """

    def __init__(self, zoom: tuple[float, float] = (1, 1), shift: float = 0, p: float = 1) -> None:
        super().__init__(p=p)
        if len(zoom) != 2 or not 0 < zoom[0] <= zoom[1] <= 1 or not 0 <= shift <= 0.5:
            raise ValueError("zoom is [least, most] within 0..1, and shift is within 0..0.5")
        self.zoom, self.shift = zoom, shift

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> np.ndarray:
        zoom = self.py_random.uniform(*self.zoom)
        dy, dx = (round(side * self.shift) for side in img.shape[:2])
        height, width = (max(1, round(side * zoom)) for side in img.shape[:2])
        if dy or dx:
            img = np.atleast_3d(cv2.copyMakeBorder(img, dy, dy, dx, dx, cv2.BORDER_REFLECT_101))
        top = self.py_random.randint(0, img.shape[0] - height)
        left = self.py_random.randint(0, img.shape[1] - width)
        return img[top : top + height, left : left + width]


TRANSFORMS: dict[str, type] = {
    name: value
    for name, value in vars(albumentations).items()
    if isinstance(value, type)
    and issubclass(value, albumentations.BasicTransform | albumentations.BaseCompose)
} | {"Reframe": Reframe}
