"""A classifier's batches of photos, or of the views that its teacher answered."""

from dataclasses import dataclass, field

import numpy as np

from pipeline.inputs.image.batching import PhotoBatches
from pipeline.inputs.image.transforms import default_transforms
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.runs.job import Job
from pipeline.tasks.classify.coarsening import coarsened
from pipeline.tasks.classify.teaching.lessons import lessons_of
from pipeline.tasks.classify.teaching.photos import learnt_photos
from pipeline.teacher.views import Views, whole_views
from pipeline.training.augmenting import Context
from pipeline.training.batches import OneHot
from pipeline.training.resolution import Epoch


@dataclass
class ClassBatches(PhotoBatches):
    negative: np.ndarray | None = field(default=None, kw_only=True)  # each that shows nothing of any class

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        images = super().augmented(rows, context)
        return images if self.negative is None else coarsened(images, self.negative[rows], context)


def photo_batches(job: Job, epochs: list[Epoch], batch_size: int) -> ClassBatches:
    photos, lessons, augment = learnt_photos(job), lessons_of(job.results(Taught)), job.config.augment
    views = lessons.views if lessons else whole_views(photos.learnt)
    stored = job.results(Stored).split("train").images
    spare = any(photos.places[number][0] == "val" for number in np.unique(views["photos"][:, 0]))
    transforms = augment.transforms
    if transforms is None:
        transforms = default_transforms(job.plan.size, len(views))
    shown = np.where(views["shares"] > 0, views["photos"], views["photos"][:, :1])
    negative = (photos.labels[shown] == len(job.plan.classes)).all(axis=1)
    return ClassBatches(
        lessons.targets if lessons else OneHot(photos.labels[photos.learnt], job.plan.outputs),
        epochs,
        batch_size,
        job.config.seed,
        transforms,
        augment.mixup,
        augment.cutmix,
        has_validation=spare,
        images=Views(views, photos.images, stored.shape[1:3]) if lessons or spare else stored,
        negative=negative if job.plan.negatives and transforms else None,
    )
