"""From the stored photos to what training takes."""

from pathlib import Path

import numpy as np

from pipeline.inputs.image.transforms import default_transforms, try_transforms
from pipeline.inputs.image.wiped_out import warn_if_wiped_out
from pipeline.inputs.preview import write_preview
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.runs.job import Job
from pipeline.teacher.photos import Photos, photos_of, validation_is_spare
from pipeline.teacher.views import Views, whole_views
from pipeline.training.batches import Batches
from pipeline.training.defaults import default_batch_size, default_epochs, taught_epochs
from pipeline.training.resolution import Epoch, plan_epochs
from stm32_export.frontends.camera.resizing import resize

_PREVIEWED = 10


def schedule(job: Job) -> tuple[list[Epoch], int]:
    train, augment, size = job.config.train, job.config.augment, job.plan.size
    photos, views, pretrained = len(_photos(job).learnt), job.results(Taught).views, job.plan.pretrained
    count = taught_epochs(views, photos, pretrained) if views else default_epochs(photos, pretrained)
    resolution = augment.resolution
    if job.plan.fixed_size:
        print(f"augment: this model needs one size, so every epoch trains at {size[0]}x{size[1]}")
        resolution = resolution.model_copy(update={"sizes": [size]})
    epochs = plan_epochs(
        count if train.epochs is None else train.epochs, size, resolution, augment.start_strength
    )
    return epochs, train.batch_size or default_batch_size(views or photos, pretrained)


def training_batches(job: Job, epochs: list[Epoch], batch_size: int) -> Batches:
    photos, lessons, augment = _photos(job), job.results(Taught).lessons(), job.config.augment
    views = lessons.views if lessons else whole_views(photos.learnt)
    spare, stored = validation_is_spare(job), job.results(Stored).split("train").images
    transforms = augment.transforms
    if transforms is None:
        transforms = default_transforms(job.plan.size, len(views))
    shown = np.where(views["shares"] > 0, views["photos"], views["photos"][:, :1])
    negative = (photos.labels[shown] == len(job.plan.classes)).all(axis=1)
    return Batches(
        Views(views, photos.images, stored.shape[1:3]) if lessons or spare else stored,
        lessons.targets.argmax(axis=1) if lessons else photos.labels[photos.learnt],
        job.plan.outputs,
        epochs,
        batch_size,
        job.config.seed,
        transforms,
        augment.mixup,
        augment.cutmix,
        targets=lessons.targets if lessons else None,
        has_validation=spare,
        negative=negative if job.plan.negatives and transforms else None,
    )


def plain_images(job: Job, count: int) -> np.ndarray:
    """A seeded sample of the photos that it trains on, not augmented, at the deployed size."""
    photos = _photos(job)
    rows = np.random.default_rng(job.config.seed).permutation(photos.learnt)[:count]
    return np.stack([resize(photos.images[row], job.plan.size, "stretch") for row in rows])


def preview(job: Job, batches: Batches, file: Path) -> None:
    for size in sorted({job.plan.size, *(epoch.size for epoch in batches.epochs)}):
        try_transforms(batches.transforms, batches.images[:_PREVIEWED].copy(), size)
    plain = plain_images(job, _PREVIEWED)
    write_preview(batches, plain, file)
    warn_if_wiped_out(batches, plain)


def _photos(job: Job) -> Photos:
    return photos_of(job, with_unlabelled=job.results(Taught).teaches)
