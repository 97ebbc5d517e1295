"""Fixes each epoch's resolution and strength, and tries every transform once."""

from pipeline.results.augment import Scheduled
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Scheduled:
    return task_of(job.plan).schedule(job)
