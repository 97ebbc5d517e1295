"""Notices augmentation that wipes out the images, as holes or crops meant for a larger size do."""

import numpy as np

from pipeline.training.batches import Batches

_SAME = 4  # levels of 255
_LEFT = 0.2  # an image is nearly blank with less than this share of the usual detail
_IMAGES = 48  # at least, for each size


def warn_if_wiped_out(batches: Batches, plain: np.ndarray) -> None:
    """Looks at the strongest epoch of each size. `plain` are some images that are not augmented."""
    by_strength = sorted(enumerate(batches.epochs), key=lambda pair: pair[1].strength)
    least = _LEFT * np.median(_detail(plain))
    for (height, width), number in sorted({epoch.size: number for number, epoch in by_strength}.items()):
        details: list[float] = []
        for step in range(number * batches.steps_per_epoch, (number + 1) * batches.steps_per_epoch):
            if len(details) < _IMAGES:
                details += _detail(batches.batch(step)[0]).tolist()
        if (blank := sum(detail < least for detail in details)) > len(details) / 2:
            print(
                f"Warning: augment.transforms leaves {blank} of {len(details)} images nearly blank at "
                f"{height}x{width}. Check that sizes given in pixels suit that; preview.png shows the result."
            )
            return


def _detail(images: np.ndarray) -> np.ndarray:
    """For each image, the share of its pixels that differ from its background."""
    background = np.median(images, axis=(1, 2), keepdims=True)
    return (np.abs(images - background).max(axis=-1) > _SAME).mean(axis=(1, 2))
