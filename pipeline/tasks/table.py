"""The table of tasks. It imports none of them, so that an up-to-date run stays quick."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from pipeline.config.schema import Config
from pipeline.config.validation import given_keys
from pipeline.data.entry import few
from pipeline.data.file_kind import Capability
from pipeline.inputs.kinds import KINDS, kind_named
from pipeline.runs.plan import Plan
from stm32_export.errors import Error

if TYPE_CHECKING:
    from pipeline.tasks.task import Task


class Variant(NamedTuple):
    """A task on the kinds of input that have one capability."""

    module: str  # in the task's folder; it has `TASK`
    unused: str  # the keys and sections that it cannot follow, and so refuses
    whole_frame: bool = (
        False  # an unset input.resize stretches, since what a crop cuts off is never looked at
    )


_ANOMALY_UNUSED = """train augment quantize teacher wake answers.threshold input.idle input.features
    data.unlabelled data.negatives data.background model.name model.file model.blocks model.dropout
    stream.smoothing_ms stream.false_alarms_an_hour"""
_FIND_UNUSED = """teacher anomaly wake data.unlabelled model.file augment.mixup augment.cutmix augment.noise
    train.class_weights train.label_smoothing train.folds"""
_WAKE_UNUSED = """anomaly model.name model.file model.blocks train.class_weights train.folds augment.noise
    augment.transforms augment.resolution augment.start_strength stream.false_alarms_an_hour"""

TASKS: dict[str, dict[Capability, Variant]] = {
    "classify": {
        "geometry": Variant("pictures", "anomaly wake train.folds augment.noise"),
        "stream": Variant("streams", "anomaly wake"),
    },
    "anomaly": {
        "geometry": Variant("pictures", _ANOMALY_UNUSED, whole_frame=True),
        "stream": Variant("streams", f"{_ANOMALY_UNUSED} model.width"),
    },
    "find": {"geometry": Variant("task", _FIND_UNUSED, whole_frame=True)},
    "wake": {"audio": Variant("task", _WAKE_UNUSED)},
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


_DATA_WITH = {"geometry": "photos", "stream": "sound or motion", "audio": "sound"}


def with_defaults_of(task: str, kind_name: str, config: Config) -> Config:
    """Once the data has told the task. Fingerprints then see the value that is used."""
    if not _variant(task, kind_name).whole_frame or "resize" in config.input.model_fields_set:
        return config
    return config.model_copy(update={"input": config.input.model_copy(update={"resize": "stretch"})})


def refuse_unused_keys(task: str, kind_name: str, config: Config) -> None:
    """Every command asks, since most of them make no new plan."""
    if keys := given_keys(config, _variant(task, kind_name).unused.split()):
        files = f"{KINDS[kind_name].file}s"
        hint = " Set wake.false_alarms_an_hour." * (task == "wake" and "stream.false_alarms_an_hour" in keys)
        raise Error(f"The task {task} has no use for some settings, on {files}. Remove {few(keys)}.{hint}")


@cache
def task_named(name: str, kind_name: str) -> "Task":
    module = import_module(f"pipeline.tasks.{name}.{_variant(name, kind_name).module}")
    return module.TASK(kind_named(kind_name))


def task_of(plan: Plan) -> "Task":
    return task_named(plan.task, plan.kind)


def _variant(name: str, kind_name: str) -> Variant:
    for capability, variant in TASKS[name].items():
        if capability in KINDS[kind_name].capabilities:
            return variant
    wanted = " or ".join(_DATA_WITH[capability] for capability in TASKS[name])
    raise Error(
        f"The task {name} needs {wanted}, and the data is {KINDS[kind_name].file}s. Name another task."
    )
