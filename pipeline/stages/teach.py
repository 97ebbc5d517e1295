"""What a large model makes of the photos."""

from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Taught:
    taught = task_of(job.plan).teach(job)
    if (unlabelled := job.results(Stored).unlabelled) and not taught.teaches:
        print(f"Warning: so the model does not learn from the {unlabelled:,} unlabelled photos.")
    return taught
