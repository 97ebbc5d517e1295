"""The table of tasks. It imports none of them, so that an up-to-date run stays quick."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from pipeline.config.schema import Config
from pipeline.inputs.kinds import KINDS, kind_named
from pipeline.runs.plan import Plan
from stm32_export.errors import Error

if TYPE_CHECKING:
    from pipeline.tasks.task import Task

# For each capability of a kind that a task can work with: the module in its folder whose `TASK` does.
TASKS = {
    "classify": {"geometry": "pictures", "stream": "streams"},
    "anomaly": {"geometry": "pictures", "stream": "streams"},
    "find": {"geometry": "task"},
    "wake": {"audio": "task"},
}


class Example(NamedTuple):
    """What `tinykiln init --example` writes."""

    task: str
    kind: str  # and the function in the task's example.py that fills a folder with such data
    purpose: str
    settings: str = ""  # lines of its config


EXAMPLES = {
    "photos": Example("classify", "image", "Tell three kinds of clothes apart"),
    "sound": Example("classify", "sound", "Tell a rising whistle from a falling one and from silence"),
    "motion": Example("classify", "motion", "Tell circling, shaking and lying still apart"),
    "anomaly": Example("anomaly", "motion", "Notice a pump that vibrates unusually"),
    "anomaly-sound": Example("anomaly", "sound", "Notice a fan that sounds unusual"),
    "anomaly-photos": Example("anomaly", "image", "Notice a washer that is cracked or chipped"),
    "find": Example("find", "image", "Find and count the nuts and washers on a belt"),
    "wake": Example(
        "wake",
        "sound",
        "Wake at a made-up word",
        "  negatives: talk\ntrain:\n  epochs: 6\nwake:\n  false_alarms_an_hour: 10\n",
    ),
}

# For these, an unset input.resize stretches: what a crop cuts off would never be looked at.
_SEE_THE_WHOLE_FRAME = ("anomaly", "find")

_DATA_WITH = {"geometry": "photos", "stream": "sound or motion", "audio": "sound"}


def with_defaults_of(task: str, kind_name: str, config: Config) -> Config:
    """Once the data has told the task. Fingerprints then see the value that is used."""
    if task not in _SEE_THE_WHOLE_FRAME or "resize" in config.input.model_fields_set:
        return config
    if not KINDS[kind_name].has_geometry:
        return config
    return config.model_copy(update={"input": config.input.model_copy(update={"resize": "stretch"})})


@cache
def task_named(name: str, kind_name: str) -> "Task":
    kind = kind_named(kind_name)
    for capability, module in TASKS[name].items():
        if capability in kind.capabilities:
            return import_module(f"pipeline.tasks.{name}.{module}").TASK(kind)
    wanted = " or ".join(_DATA_WITH[capability] for capability in TASKS[name])
    raise Error(
        f"The task {name} needs {wanted}, and the data is {KINDS[kind_name].file}s. Name another task."
    )


def task_of(plan: Plan) -> "Task":
    return task_named(plan.task, plan.kind)
