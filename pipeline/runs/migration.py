"""Opens a run folder of format 1 without training it again.

That format hashed a stage's inputs in another way, which is repeated here and must never change. A stage
that was up to date by that rule is noted in tinykiln.json with today's digests; its own files stay untouched.
The stages after `quantize` are simply made again.
"""

from contextlib import suppress

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.runs.fingerprint import config_values, digest, picked, plan_values, questions
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings
from pipeline.runs.status import Status
from stm32_export.errors import Error

_READS = {
    "data": ("photos", "seed", "data", "input.resize", "plan.classes", "plan.size", "plan.color"),
    "augment": ("plan", "augment", "train.epochs", "train.batch_size"),
    "train": ("model", "train"),
    "quantize": ("quantize",),
}
_KEYS = {
    "data": "path val_fraction test_fraction skip_unreadable",
    "input": "size color resize",
    "model": "name width dropout file input_range head freeze",
    "quantize": "epochs learning_rate calibration_images per_channel_dense",
    "target": "board reserve max_ms compiler",
}
_UNREAD_KEYS = ("train.display", "data.path", "model.name", "model.width")


def adopt_format_1(folder: RunFolder, config: Config, dataset: Dataset) -> None:
    trained = folder.record("train")
    if not trained or trained.format != 1 or trained.inputs in folder.memory.saved().adopted:
        return
    # This command's options are a change to the run, unless they mend settings that no longer load.
    with suppress(Error):
        if not folder.memory.is_blank:
            config = folder.memory.settings().config()
    config, dataset = _as_it_was(config), Dataset(dataset.labelled)
    current = _current_stages(folder, config, dataset)
    if "train" in current:
        status = Status(folder, Settings(), config, dataset, trained.plan)
        unknown = {} if "data" in current else {"samples": None}
        folder.memory.update(
            adopted={old: status.wanted(stage).model_copy(update=unknown) for stage, old in current.items()},
            planned=dict.fromkeys(questions(config, dataset), trained.plan),
        )


def is_current_in_format_1(folder: RunFolder, config: Config, dataset: Dataset) -> bool:
    """Whether the int8 model is up to date, in a run that has not been adopted."""
    return _as_it_was(config).model_dump() == config.model_dump() and "quantize" in _current_stages(
        folder, config, dataset
    )


def _as_it_was(config: Config) -> Config:
    """Without the keys that came later. Whatever they ask for is a change to the run."""
    kept = {name: getattr(config, name) for name in ("seed", "augment", "train")}
    for name, keys in _KEYS.items():
        section = getattr(config, name)
        kept[name] = type(section)().model_copy(update={key: getattr(section, key) for key in keys.split()})
    return Config().model_copy(update=kept)


def _current_stages(folder: RunFolder, config: Config, dataset: Dataset) -> dict[str, str]:
    """Those up to `quantize` that are up to date by that format's rule, with their inputs."""
    trained = folder.record("train")
    if not trained or _asks_for_another(config, trained.plan):
        return {}
    inputs = _inputs(config, trained.plan, dataset.labelled.digest, trained.files)
    return {stage: old for stage, old in inputs.items() if (r := folder.record(stage)) and r.inputs == old}


def _inputs(config: Config, plan: Plan, photos: str, trained: dict[str, str]) -> dict[str, str]:
    values = config_values(config, _UNREAD_KEYS) | {"plan": plan_values(plan), "photos": photos}
    inputs: dict[str, str] = {}
    earlier: list[str] = []
    for stage, keys in _READS.items():
        earlier = [digest([stage, 1, picked(values, keys), earlier])]
        inputs[stage] = digest([earlier[0], [trained] if stage == "quantize" else []])
    return inputs


def _asks_for_another(config: Config, plan: Plan) -> bool:
    """These keys counted only through the plan, and the config file may have been edited since."""
    name = None if config.model.name == "auto" else config.model.name
    if not (name or config.model.file or (plan.model or "").startswith("kiln")):  # all that `auto` chose from
        return True
    asked = (name, config.model.width, config.input.size, config.input.color)
    planned = (plan.model, plan.width, plan.size, plan.color)
    return any(value not in (None, had) for value, had in zip(asked, planned, strict=True))
