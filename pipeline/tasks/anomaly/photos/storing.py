"""Stores every photo as the chip will see it, since one that was resized twice would be a little softer."""

from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile

from pipeline.config.data import Data
from pipeline.data.splitting import Sample
from pipeline.inputs.image.shaping import framing_of
from pipeline.inputs.image.spooling import PhotoSpool
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.anomaly.normal import Division, divide_normal


class _NormalSpool(PhotoSpool):
    states: list[str]

    def with_near_copies(self, samples: list[Sample]) -> list[Sample]:
        """Good parts are meant to look alike, so only exact copies count."""
        return samples

    def divide(self, samples: list[Sample], data: Data, seed: int, by_group: bool) -> Division:
        return divide_normal(
            samples, self.states, partial(super().divide, data=data, seed=seed, by_group=by_group)
        )


def store_photos(job: Job) -> Stored:
    framing, native_size = framing_of(job)
    with TemporaryFile(dir=job.out) as scratch:
        spool = _NormalSpool(scratch, replace(framing, train_size=framing.size), native_size)
        spool.states = job.plan.classes
        return store(job.dataset, spool, job.config.data, job.config.seed, job.out)
