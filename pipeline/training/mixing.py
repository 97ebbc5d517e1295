"""MixUp and CutMix: two images in one, with their labels in the same proportion."""

import numpy as np


def mix(
    images: np.ndarray, targets: np.ndarray, mixup: float, cutmix: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Mixes each image with its neighbour in the batch. With both alphas above 0, a coin picks the method."""
    others = np.roll(images, 1, axis=0)
    if mixup and (not cutmix or rng.random() < 0.5):
        share = rng.beta(mixup, mixup)
        mixed = np.rint(images * np.float32(1 - share) + others * np.float32(share)).astype(np.uint8)
    else:
        height, width = images.shape[1:3]
        side = np.sqrt(rng.beta(cutmix, cutmix))
        rows, columns = round(height * side), round(width * side)
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        patch = np.s_[:, top : top + rows, left : left + columns]
        mixed = images.copy()
        mixed[patch] = others[patch]
        share = rows * columns / (height * width)
    return mixed, ((1 - share) * targets + share * np.roll(targets, 1, axis=0)).astype(np.float32)
