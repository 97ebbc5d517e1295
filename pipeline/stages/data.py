"""Check the files, decode each once, and split them."""

from pipeline.data.checks import count_table
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of


def run(job: Job) -> Stored:
    stored = task_of(job.plan).store(job)
    for topic, text in stored.reading.items():
        print(f"{topic}: {text}")
    print(count_table(stored.counts))
    if stored.negatives:
        print(f"Negatives: {stored.negatives:,} to train on, and {stored.unknown:,} to test on.")
    if stored.unlabelled:
        print(f"Unlabelled: {stored.unlabelled:,}.")
    for warning in stored.warnings:
        print(f"Warning: {warning}")
    if any(stored.findings.values()):
        print(f"Every such file is listed in {job.run.path / Stored.stage / Stored.findings_file}")
    return stored
