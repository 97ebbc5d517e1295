"""Signs an earlier release's stages as this one would, so that its model is not trained again.

The earlier rules for fingerprints are repeated here, and must never change. Only stage.json is rewritten.
"""

from contextlib import suppress
from dataclasses import replace

from pipeline.cache import digest
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.runs.fingerprint import config_values, picked, plan_values, questions
from pipeline.runs.plan import Plan
from pipeline.runs.record import FORMAT, Record
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.status import Status
from stm32_export.errors import Error

_READS = {
    "data": ("photos", "seed", "data", "input.resize", "plan.classes", "plan.size", "plan.color"),
    "augment": ("plan", "augment", "train.epochs", "train.batch_size"),
    "train": ("model", "train"),
    "quantize": ("quantize",),
    "export-tflite": (),
}
_KEYS = {
    "data": "path val_fraction test_fraction skip_unreadable",
    "input": "size color resize",
    "model": "name width dropout file input_range head freeze",
    "quantize": "epochs learning_rate calibration_images per_channel_dense",
    "target": "board reserve max_ms compiler",
}
_UNREAD_KEYS = ("train.display", "data.path", "model.name", "model.width")


def migrate(status: Status) -> None:
    """`status` has the plan of the run's model. The caller holds the lock."""
    for stage, record in reversed(renewed_records(status).items()):
        if stage == "train" and _is_of_format_1(status.folder, stage):
            then = _in_format_1(status)
            status.folder.run_file.update(
                planned=dict.fromkeys(questions(then.config, then.dataset), then.plan)
            )
        status.folder.rewrite(stage, record)


def renewed_records(status: Status) -> dict[str, Record]:
    """Those that an earlier rule signed, and that are up to date by that rule."""
    folder, earlier = status.folder, {}
    if any(_is_of_format_1(folder, stage) for stage in _READS):
        status = _in_format_1(status)
        earlier = _format_1_fingerprints(status.config, status.plan, status.dataset)
    elif (signal := status.plan.signal) and signal.rate_hz.is_integer():
        # `tinykiln run` of format 2 hashed a sound's rate as 16000, where make hashed 16000.0.
        plan = replace(status.plan, signal=replace(signal, rate_hz=int(signal.rate_hz)))
        earlier = replace(status, plan=plan).fingerprints
    records = {stage: record for stage in status.fingerprints if (record := folder.record(stage))}
    # Format 2 left the records of format 1 as they were, and noted their digests in tinykiln.json.
    adopted, renewed = folder.run_file.saved().adopted, {}
    for stage, record in records.items():
        identity = adopted.get(record.inputs)
        if not identity and stage in earlier and record.inputs == status.inputs(stage, earlier[stage]):
            identity = status.wanted(stage)
            if record.samples or "data" not in renewed:  # the stored ones may not be those that it used
                identity.samples = record.samples
        if identity:
            renewed[stage] = record.model_copy(update={"format": FORMAT, **identity.model_dump()})
    return renewed


def _is_of_format_1(folder: RunFolder, stage: str) -> bool:
    return (record := folder.record(stage)) is not None and record.format == 1


def _in_format_1(status: Status) -> Status:
    """Without this command's options, and the keys that came later: those are a change to the run."""
    config = status.config
    with suppress(Error):  # unless they mend settings that no longer load
        if not status.folder.run_file.is_blank:
            config = status.folder.run_file.settings().config()
    kept = {name: getattr(config, name) for name in ("seed", "augment", "train")}
    for name, keys in _KEYS.items():
        section = getattr(config, name)
        kept[name] = type(section)().model_copy(update={key: getattr(section, key) for key in keys.split()})
    return replace(status, config=Config().model_copy(update=kept), dataset=Dataset(status.dataset.labelled))


def _format_1_fingerprints(config: Config, plan: Plan, dataset: Dataset) -> dict[str, str]:
    if _asks_for_another(config, plan):
        return {}
    values = config_values(config, _UNREAD_KEYS)
    values |= {"plan": plan_values(plan), "photos": dataset.labelled.digest}
    found: dict[str, str] = {}
    for stage, keys in _READS.items():
        found[stage] = digest([stage, 1, picked(values, keys), list(found.values())[-1:]])
    return found


def _asks_for_another(config: Config, plan: Plan) -> bool:
    """These keys counted only through the plan, and the config file may have been edited since."""
    name = None if config.model.name == "auto" else config.model.name
    if not (name or config.model.file or (plan.model or "").startswith("kiln")):  # all that `auto` chose from
        return True
    asked = (name, config.model.width, config.input.size, config.input.color)
    planned = (plan.model, plan.width, plan.size, plan.color)
    return any(value not in (None, had) for value, had in zip(asked, planned, strict=True))
