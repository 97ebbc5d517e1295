"""Scores the exported files themselves on the test split."""

from pipeline.results.evaluate import Evaluated
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Evaluated:
    task = task_of(job.plan)
    scored = task.score(job)
    evaluated = scored.model_copy(update={"remarks": list(task.remarks(scored))})
    (job.out / Evaluated.metrics_file).write_text(evaluated.model_dump_json(indent=2) + "\n", "utf-8")
    return evaluated
