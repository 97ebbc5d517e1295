"""Fixes each epoch's resolution and strength, and tries every transform once."""

from pipeline.results.augment import Scheduled
from pipeline.runs.job import Job


def run(job: Job) -> Scheduled:
    epochs, batch_size = job.kind.schedule(job)
    job.kind.preview(job, job.kind.batches(job, epochs, batch_size), job.out / Scheduled.preview_file)
    return Scheduled(epochs=epochs, batch_size=batch_size)
