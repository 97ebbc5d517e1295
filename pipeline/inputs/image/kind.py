"""Photos as a kind of input. What is slow to import is imported where it is needed."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.image.blank import blank_frames, blank_limit
from pipeline.inputs.image.camera import frame_of
from pipeline.inputs.image.decoding import Framing, training_size
from pipeline.inputs.image.files import load_image
from pipeline.inputs.image.native import native_format
from pipeline.inputs.image.sensed import sensed_photos
from pipeline.inputs.image.spooling import PhotoSpool
from pipeline.inputs.kind import Exhibit, Kind, Prediction, Scorer
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.sureness import are_sure
from pipeline.training.resolution import Epoch
from stm32_export.frontends.camera.camera import Camera
from stm32_export.tflite import as_input

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_FRAMED = {"crop": "cropped to its centre and scaled", "pad": "scaled and padded", "stretch": "stretched"}


class Images(Kind):
    takes_camera = True

    def plan(self, config: Config, dataset: Dataset) -> Plan:
        from pipeline.inputs.image.choosing import make_plan

        return make_plan(config, dataset)

    def check_transforms(self, calls: Sequence[Call]) -> None:
        from pipeline.inputs.image.transforms import check_transforms

        check_transforms(calls)

    def store(self, job: Job) -> Stored:
        keys, (native_size, _) = job.config.input, native_format(job.dataset.labelled)
        guessed = not (keys.color or job.config.model.file)
        train_size = training_size(job.plan.size, native_size, keys.resize)
        framing = Framing(job.plan.size, train_size, job.plan.color, keys.resize, guessed)
        with TemporaryFile(dir=job.out) as scratch:
            spool = PhotoSpool(scratch, framing, native_size)
            return store(job.dataset, spool, job.config.data, job.config.seed, job.out)

    def schedule(self, job: Job) -> tuple[list[Epoch], int]:
        from pipeline.inputs.image.batching import schedule

        return schedule(job)

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.inputs.image.batching import training_batches

        return training_batches(job, epochs, batch_size)

    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        from pipeline.inputs.image.batching import plain_images

        return plain_images(job, count)

    def preview(self, job: Job, batches: "Batches", file: Path) -> None:
        from pipeline.inputs.image.batching import preview

        preview(job, batches, file)

    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        return Exhibit(job.results(Stored).split(split).images[index])

    def predict(self, file: Path | str, plan: Plan, exported: ExportedTflite, score: Scorer) -> Prediction:
        images = load_image(file, plan.size, plan.color, exported.resize)[None]
        scores = score(images)
        return Prediction(scores[0], bool(are_sure(exported.answers(plan), scores, images)[0]))

    def preparation(self, job: Job) -> str:
        height, width = job.plan.size
        return f"Each photo is {_FRAMED[job.config.input.resize]} to {height}×{width}."

    def front_end(self, job: Job) -> Camera:
        return Camera(job.plan.shape, job.config.input.resize, job.config.target.sensor())

    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        images, camera = job.results(Stored).split("test").images[list(rows)], self.front_end(job)
        return frame_of(images, camera) if camera.sensor else as_input(images)

    def as_sensed(self, job: Job, split: str) -> np.ndarray:
        stored, camera = job.results(Stored).split(split), self.front_end(job)
        listing = job.dataset.negatives if split == "unknown" else job.dataset.labelled
        return sensed_photos(listing, stored.names, camera) if camera.sensor and listing else stored.images

    def unknowns(self, job: Job) -> dict[str, np.ndarray]:
        blank = {"Blank frames": blank_frames(job.plan.shape)} if self.blank_limit(job) else {}
        return super().unknowns(job) | blank

    def blank_limit(self, job: Job) -> int:
        return blank_limit(job.results(Stored).split("train"), job.plan.size, len(job.plan.classes))


KIND = Images()
