"""What a large model makes of the photos."""

from pipeline.results.teach import Taught
from pipeline.runs.job import Job


def run(job: Job) -> Taught:
    print("This run has no teacher.")
    return Taught()
