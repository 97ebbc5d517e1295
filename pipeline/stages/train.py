"""The float model."""

from pipeline.backend.devices import strategy
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Trained | None:
    strategy()  # a cluster is joined before TensorFlow's first operation
    if lacks := ", ".join(job.plan.lacks):
        print(f"train: it goes without {lacks}. `tinykiln download` fetches what is missing.")
    return task_of(job.plan).fit(job)
