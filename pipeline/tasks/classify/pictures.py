"""Classifying photos."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from pipeline.backend.alone import outside_the_cluster
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.data.store import Split
from pipeline.inputs.image.blank import blank_frames
from pipeline.inputs.image.files import load_image
from pipeline.models.zoo.auto import is_thumbnail
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.teach import Taught
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.classify.answer import ClassAnswer
from pipeline.tasks.classify.results import ExportedClassifier
from pipeline.tasks.classify.sureness import answer_of, are_sure
from pipeline.tasks.classify.task import Classify
from pipeline.tasks.classify.teaching.photos import learnt_photos
from pipeline.tasks.events import likeliest_class
from pipeline.tasks.task import Prediction, Shipped
from pipeline.training.defaults import default_batch_size, default_epochs, taught_epochs
from pipeline.training.resolution import Epoch, scheduled_epochs
from stm32_export.frontends.camera.resizing import Size, resize
from stm32_export.frontends.camera.structure import BLANK_LIMIT, structure
from stm32_export.frontends.front_end import FrontEnd
from stm32_export.tflite import as_input

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_MOST_LABELS_TO_TEACH = 5000  # its gain falls with every label, and its time grows
_LOOKED_AT = 40  # of each class


class ClassifyPictures(Classify):
    def wants_teacher(self, config: Config, dataset: Dataset, described: Plan) -> bool:
        if config.teacher.name != "auto" or dataset.unlabelled:
            return config.teacher.name != "none"
        ours_to_choose = config.model.name == "auto" and not config.model.file
        few = len(dataset.labelled.training_entries) <= _MOST_LABELS_TO_TEACH
        return ours_to_choose and few and not is_thumbnail(described.size)

    def teach(self, job: Job) -> Taught:
        if not job.plan.teacher:
            return super().teach(job)
        from pipeline.tasks.classify.teaching.teach import teach  # TensorFlow is slow to import

        # A callback itself cannot go to another process.
        watching = [SimpleNamespace(monitor=getattr(one, "monitor", "")) for one in job.callbacks]
        taught = outside_the_cluster(partial(teach, replace(job, callbacks=watching)))
        _describe(taught, job)
        return taught

    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        train, augment, size = job.config.train, job.config.augment, job.plan.size
        photos = len(learnt_photos(job).learnt)
        views = job.results(Taught).views
        pretrained = job.plan.pretrained
        count = taught_epochs(views, photos, pretrained) if views else default_epochs(photos, pretrained)
        resolution = augment.resolution
        if job.plan.fixed_size:
            print(f"augment: this model needs one size, so every epoch trains at {size[0]}x{size[1]}")
            resolution = resolution.model_copy(update={"sizes": [size]})
        epochs = scheduled_epochs(
            count if train.epochs is None else train.epochs, size, resolution, augment.start_strength
        )
        return epochs, train.batch_size or default_batch_size(views or photos, pretrained)

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.tasks.classify.photo_batches import photo_batches  # albumentations is slow to import

        return photo_batches(job, epochs, batch_size)

    def plain_examples(self, job: Job, count: int) -> tuple[np.ndarray, np.ndarray]:
        photos = learnt_photos(job)
        rows = np.random.default_rng(job.config.seed).permutation(photos.learnt)[:count]
        return np.stack(
            [resize(photos.images[row], job.plan.size, "stretch") for row in rows]
        ), photos.labels[rows]

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedClassifier:
        limit = blank_limit(job.results(Stored).split("train"), job.plan.size, len(job.plan.classes))
        return super().calibrate(job, tflite, exported).model_copy(update={"blank_limit": limit})

    def answering(self, config: Config, plan: Plan, exported: ExportedClassifier | None) -> FrontEnd:
        answer = answer_of(plan, exported) if exported else ClassAnswer(tuple(plan.classes))
        return replace(self.kind.front_end(config, plan), answer=answer)

    def unknowns(self, job: Job) -> dict[str, np.ndarray]:
        limited = job.results(ExportedClassifier).blank_limit
        return super().unknowns(job) | ({"Blank frames": blank_frames(job.plan.shape)} if limited else {})

    def predict(self, file: Path | str, shipped: Shipped[ExportedClassifier]) -> Prediction:
        plan, exported = shipped.plan, shipped.exported
        images = load_image(file, plan.size, plan.color, exported.resize, exported.crop)[None]
        scores = tflite_scores(shipped.tflite, images)
        sure = are_sure(answer_of(plan, exported), scores, images)
        return likeliest_class(str(file), shipped.labels, scores[0], bool(sure[0]))


def blank_limit(train: Split, size: Size, classes: int) -> int:
    """The least structure of a photo that may be sure. It is 0 if blank frames are one of the classes."""
    for label in range(classes):
        rows = np.flatnonzero(train.labels == label)
        images = [resize(train.images[row], size, "stretch") for row in rows[:: len(rows) // _LOOKED_AT + 1]]
        if np.median(structure(as_input(np.stack(images)))) < BLANK_LIMIT:
            return 0
    return BLANK_LIMIT


def _describe(taught: Taught, job: Job) -> None:
    folder = job.run.path / Taught.stage
    if taught.accuracy is not None:
        print(f"The teacher is right on {taught.accuracy:.1%} of {taught.judged:,} photos, cross-validated.")
    if not taught.teaches:
        print("That is too close to guessing, so the model learns from the labels alone.")
    elif taught.suspect_count:
        print(f"It doubts {taught.suspect_count:,} of the labels: see {folder / Taught.suspects_file}")
    if taught.labelled:
        print(f"It labelled {taught.labelled:,} photos: see {folder / Taught.labels_file}")


TASK = ClassifyPictures
