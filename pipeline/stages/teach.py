"""What a large model makes of the photos."""

from dataclasses import replace
from functools import partial

from pipeline.backend.alone import outside_the_cluster
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.runs.job import Job


def run(job: Job) -> Taught:
    if job.plan.teacher:
        from pipeline.teacher.teaching import teach  # TensorFlow is slow to import

        taught = outside_the_cluster(partial(teach, replace(job, callbacks=())))
        _describe(taught, job)
    else:
        taught = Taught()
        print("This run has no teacher.")
    if (unlabelled := job.results(Stored).unlabelled) and not taught.teaches:
        print(f"Warning: so the model does not learn from the {unlabelled:,} unlabelled photos.")
    return taught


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
