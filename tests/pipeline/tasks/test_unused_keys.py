import pytest

from pipeline.config.schema import Config
from pipeline.config.validation import schema_keys
from pipeline.runner.as_stored import _asks_for_the_same_model
from pipeline.runs.graph import RECIPE, RECIPE_KEYS, STAGES
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings
from pipeline.tasks.table import TASKS, refuse_unused_keys
from stm32_export.errors import Error


@pytest.mark.parametrize(
    ("task", "kind", "keys", "named"),
    [
        ("classify", "image", {"train": {"folds": 3}}, "train.folds"),
        ("classify", "sound", {"wake": {"false_alarms_an_hour": 2}}, "wake.false_alarms_an_hour"),
        ("classify", "motion", {"anomaly": {"false_alarms": 0.1}}, "anomaly.false_alarms"),
        ("anomaly", "image", {"train": {"optimizer": {"name": "sgd"}}}, "train.optimizer"),
        ("anomaly", "motion", {"answers": {"threshold": 0}}, "answers.threshold"),
        ("find", "image", {"augment": {"mixup": 0.2, "noise": 0.1}}, "augment.mixup, augment.noise"),
        ("wake", "sound", {"augment": {"transforms": []}}, "augment.transforms"),
    ],
)
def test_a_key_that_the_task_cannot_follow_is_refused_by_name(task, kind, keys, named):
    with pytest.raises(Error, match=f"Remove {named}\\.$"):
        refuse_unused_keys(task, kind, Config(**keys))


@pytest.mark.parametrize("task", ["classify", "anomaly", "find"])
def test_a_key_that_asks_for_nothing_is_not_refused(task):
    train = {"label_smoothing": 0, "folds": 0, "display": "silent", "epochs": None}
    refuse_unused_keys(task, "image", Config(teacher={"name": "none"}, train=train))


def test_the_table_names_only_keys_that_exist():
    named = {key for variants in TASKS.values() for one in variants.values() for key in one.unused.split()}
    assert named <= dict(schema_keys()).keys()


def test_a_run_without_its_data_still_notices_every_key_that_made_its_model():
    sections = {key.partition(".")[0] for stage in RECIPE for key in STAGES[stage].reads}
    assert sections - {"files", "plan"} <= set(RECIPE_KEYS)


def test_a_run_without_its_data_tells_an_explicit_crop_from_the_tasks_own_stretching(tmp_path):
    folder, plan = RunFolder(tmp_path), Plan(["nut"], (48, 64), "rgb", None, 1, False, False, task="find")
    folder.run_file.remember(Settings())
    for resize, same in (("stretch", True), ("crop", False)):
        assert _asks_for_the_same_model(folder, Config(input={"resize": resize}), plan) == same
