"""What `train` and `quantize` take from the `data` and `augment` folders."""

from typing import Literal

import numpy as np

from pipeline.data.store import load_split
from pipeline.inputs.image.resizing import resize
from pipeline.inputs.image.transforms import default_transforms
from pipeline.runs.job import Job
from pipeline.training.batches import Batches
from pipeline.training.resolution import Epoch


def training_batches(job: Job, epochs: list[Epoch], batch_size: int) -> Batches:
    split, augment = load_split(job.run / "data", "train"), job.config.augment
    transforms = augment.transforms
    if transforms is None:
        transforms = default_transforms(job.plan.size, len(split.labels))
    return Batches(
        split.images,
        split.labels,
        len(job.plan.classes),
        epochs,
        batch_size,
        job.config.seed,
        transforms,
        augment.mixup,
        augment.cutmix,
    )


def plain_images(job: Job, count: int) -> np.ndarray:
    """A seeded sample of the training images, not augmented, at the deployed size."""
    images = load_split(job.run / "data", "train").images
    rows = np.random.default_rng(job.config.seed).permutation(len(images))[:count]
    return np.stack([resize(images[row], job.plan.size, "stretch") for row in rows])


def class_weights(
    setting: Literal["balanced"] | dict | None, classes: list[str], labels: np.ndarray
) -> np.ndarray:
    """A weight for each class. `balanced` makes every class count alike, and the mean image count 1."""
    if isinstance(setting, str):
        counts = np.bincount(labels, minlength=len(classes))
        return len(labels) / (len(classes) * counts.clip(1))
    named = {str(name): weight for name, weight in (setting or {}).items()}
    return np.array([named.get(name, 1.0) for name in classes])
