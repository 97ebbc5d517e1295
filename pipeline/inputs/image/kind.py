"""Photos as a kind of input. What is slow to import is imported where it is needed."""

from collections.abc import Callable, Sequence
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.inputs.image import shaping
from pipeline.inputs.image.camera import frame_of, through_camera
from pipeline.inputs.image.sensed import sensed_photos
from pipeline.inputs.image.spooling import PhotoSpool
from pipeline.inputs.kind import Kind
from pipeline.inputs.made_up import made_up_pictures
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import WHOLE
from stm32_export.tflite import as_input

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_FRAMED = {"crop": "cropped to its centre and scaled", "pad": "scaled and padded", "stretch": "stretched"}


class Images(Kind):
    describe = staticmethod(shaping.describe)
    backbones = staticmethod(shaping.backbones)
    shaped_for = staticmethod(shaping.shaped_for)
    smaller_inputs = staticmethod(shaping.smaller_inputs)

    def check_transforms(self, calls: Sequence[Call]) -> None:
        from pipeline.inputs.image.transforms import check_transforms

        check_transforms(calls)

    def store(self, job: Job) -> Stored:
        with TemporaryFile(dir=job.out) as scratch:
            spool = PhotoSpool(scratch, *shaping.framing_of(job))
            return store(job.dataset, spool, job.config.data, job.config.seed, job.out)

    def try_transforms(self, job: Job, batches: "Batches", plain: np.ndarray) -> None:
        from pipeline.inputs.image.transforms import try_transforms
        from pipeline.inputs.image.wiped_out import warn_if_wiped_out

        stored = job.results(Stored).split("train").images
        for size in sorted({job.plan.size, *(epoch.size for epoch in batches.epochs)}):
            try_transforms(batches.transforms, stored[: len(plain)].copy(), size)
        warn_if_wiped_out(batches, plain)

    def drawing(self, plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
        return np.asarray

    def preparation(self, job: Job) -> str:
        height, width = job.plan.size
        part = (
            "Each photo" if job.config.input.crop == WHOLE else "The part of each photo that input.crop names"
        )
        return f"{part} is {_FRAMED[job.config.input.resize]} to {height}×{width}."

    def front_end(self, config: Config, plan: Plan) -> Camera:
        return Camera(plan.shape, config.input.resize, config.target.sensor(), config.input.crop)

    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        return self._raw(job, job.results(Stored).split("test").images[list(rows)])

    def made_up_samples(self, job: Job, count: int) -> np.ndarray:
        return self._raw(job, made_up_pictures(job.plan.shape, count))

    def as_sensed(self, job: Job, split: str) -> np.ndarray:
        stored, camera = job.results(Stored).split(split), self.front_end(job.config, job.plan)
        listing = job.dataset.negatives if split == "unknown" else job.dataset.labelled
        if camera.sensor and listing and job.has_data:
            return sensed_photos(listing, stored.names, camera)
        return (
            np.stack([through_camera(one, camera) for one in stored.images])
            if camera.sensor
            else stored.images
        )

    def _raw(self, job: Job, images: np.ndarray) -> np.ndarray:
        camera = self.front_end(job.config, job.plan)
        return frame_of(images, camera) if camera.sensor else as_input(images)


KIND = Images()
