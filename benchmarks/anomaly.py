"""Scores finished runs of the task `anomaly` through their exported C, on this computer.

python -m benchmarks.anomaly RUN...
"""

import sys

import numpy as np

from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.runner import building
from pipeline.runs.job import Job
from pipeline.runs.run_folder import RunFolder
from pipeline.tasks.anomaly.normal import are_normal
from pipeline.tasks.anomaly.scoring import auroc
from pipeline.tasks.anomaly.verdict import THRESHOLD, scores_of
from pipeline.tasks.table import task_of
from stm32_export.firmware.host import run_on_host


def through_c(run: RunFolder) -> str:
    with building.opened(run, None) as status:
        job = Job(status.config, status.plan, status.dataset, run, run.path, run.path)
    task, normal = task_of(job.plan), are_normal(job.results(Stored).split("test"), job.plan.classes)
    samples = task.kind.raw_samples(job, range(len(normal)))
    scores = scores_of(
        run_on_host(job.results(ExportedC).folder, samples, front_end=task.front_end(job))[:, 0]
    )
    flagged, caught = (np.mean(scores[side] > THRESHOLD) for side in (normal, ~normal))
    separation = auroc(scores[normal], scores[~normal])
    return f"AUROC {separation:.4f}, {caught:.1%} caught, {flagged:.1%} flagged"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(f"{name}: {through_c(RunFolder(name))}")
