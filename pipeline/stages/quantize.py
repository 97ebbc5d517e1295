"""The int8 model."""

from pipeline.backend.devices import strategy
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Quantized | None:
    strategy()  # a cluster is joined before TensorFlow's first operation
    return task_of(job.plan).quantize(job)
