"""From the stored photos to what training takes."""

from pathlib import Path

import numpy as np

from pipeline.inputs.image.preview import write_preview
from pipeline.inputs.image.resizing import resize
from pipeline.inputs.image.transforms import default_transforms, try_transforms
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.training.batches import Batches
from pipeline.training.defaults import default_batch_size, default_epochs
from pipeline.training.resolution import Epoch, plan_epochs

_PREVIEWED = 10


def schedule(job: Job) -> tuple[list[Epoch], int]:
    train, augment, size = job.config.train, job.config.augment, job.plan.size
    images = len(job.results(Stored).split("train").labels)
    count = default_epochs(images, job.plan.pretrained) if train.epochs is None else train.epochs
    resolution = augment.resolution
    if job.plan.fixed_size:
        print(f"augment: this model needs one size, so every epoch trains at {size[0]}x{size[1]}")
        resolution = resolution.model_copy(update={"sizes": [size]})
    epochs = plan_epochs(count, size, resolution, augment.start_strength)
    return epochs, train.batch_size or default_batch_size(images)


def training_batches(job: Job, epochs: list[Epoch], batch_size: int) -> Batches:
    split, augment = job.results(Stored).split("train"), job.config.augment
    transforms = augment.transforms
    if transforms is None:
        transforms = default_transforms(job.plan.size, len(split.labels))
    return Batches(
        split.images,
        split.labels,
        job.plan.outputs,
        epochs,
        batch_size,
        job.config.seed,
        transforms,
        augment.mixup,
        augment.cutmix,
    )


def plain_images(job: Job, count: int) -> np.ndarray:
    """A seeded sample of the training images, not augmented, at the deployed size."""
    images = job.results(Stored).split("train").images
    rows = np.random.default_rng(job.config.seed).permutation(len(images))[:count]
    return np.stack([resize(images[row], job.plan.size, "stretch") for row in rows])


def preview(job: Job, batches: Batches, file: Path) -> None:
    for size in sorted({job.plan.size, *(epoch.size for epoch in batches.epochs)}):
        try_transforms(batches.transforms, batches.images[:_PREVIEWED].copy(), size)
    write_preview(batches, plain_images(job, _PREVIEWED), file)
