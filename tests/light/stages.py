"""Stages that do next to nothing, for testing the graph around them.

Each appends its name to the file `ran` beside the run folder, and first calls its entry in BEFORE.
A child process takes them when this folder is on its PYTHONPATH.
"""

import os
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from pipeline.backend.cluster import is_chief
from pipeline.runs.graph import STAGES

FOLDER = Path(__file__).parent
CONFIG = "data: {path: photos}\ninput: {size: [12, 20]}\nmodel: {name: resnet8}\n"
BEFORE = {}


def _run(stage, job):
    with (job.run.path.parent / ("ran" if is_chief() else "joined")).open("a") as ran:
        print(stage, file=ran)
    BEFORE.get(stage, lambda job: None)(job)
    # The test decides when this stage may end, by making the file.
    while os.getenv("HOLD") == stage and not (job.run.path.parent / "go").exists():
        time.sleep(0.02)
    if is_chief():
        (job.out / "part").mkdir()
        for name in ("output", "part/output"):
            with (job.out / name).open("a") as file:
                print(stage, job.config.seed, file=file)


def modules():
    stages = {f"pipeline.stages.{name.replace('-', '_')}": partial(_run, name) for name in STAGES}
    return {module: SimpleNamespace(run=run, __spec__=None) for module, run in stages.items()}


def ran(folder, name="ran"):
    """The stages that ran since the last call."""
    file = folder / name
    stages = file.read_text().split() if file.exists() else []
    file.unlink(missing_ok=True)
    return stages
