"""The quick step before any stage: check the settings, list the data, and find the plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pipeline.backend.cluster import is_chief
from pipeline.config.schema import Config
from pipeline.config.validation import named_files
from pipeline.data.listing import Dataset
from pipeline.inputs.kinds import kind_named
from pipeline.runs.fingerprint import questions
from pipeline.runs.graph import STAGES
from pipeline.runs.memo import once
from pipeline.runs.migration import adopt_format_1, is_current_in_format_1
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings
from pipeline.runs.status import Status
from pipeline.tasks.listing import list_dataset
from stm32_export.errors import Error, did_you_mean


def assess(folder: RunFolder, settings: Settings) -> Status:
    config = settings.config()
    _check_places(folder, config)
    if callbacks := config.train.model_dump()["callbacks"]:
        once(folder, callbacks, _check_callbacks, config, settings.source_of("train.callbacks"))

    dataset = list_dataset(config, folder.cache if is_chief() else None, folder.path)
    kind = dataset.labelled.kind
    if transforms := config.augment.model_dump()["transforms"]:
        source = settings.source_of("augment.transforms")
        once(folder, [kind, transforms], _check_transforms, config, kind, source)
    _check_class_weights(config, dataset.labelled.classes, settings.source_of("train.class_weights"))

    if is_chief():
        adopt_format_1(folder, config, dataset)
    # A trained model keeps the plan that it was given, whatever a later release would choose.
    planned, (asked, *shaping) = folder.memory.saved().planned, questions(config, dataset)
    if (
        asked in planned
        and (kept := Status(folder, settings, config, dataset, planned[asked])).keeps_its_model
    ):
        return kept
    plan = once(folder, asked, _make_plan, config, dataset)
    assert plan
    for earlier in filter(None, map(planned.get, shaping)):
        kept = Status(folder, settings, config, dataset, replace(earlier, weight_bits=plan.weight_bits))
        if kept.keeps_its_model:
            return kept
    return Status(folder, settings, config, dataset, plan)


def is_stale(folder: RunFolder, stage: str) -> bool:
    """Whether the settings or the data have changed since a stage ran. It needs no lock, and plans nothing.

    A run that came without its data, or without its settings, is not taken for stale.
    """
    record = folder.record(stage)
    if not record or folder.memory.is_blank:
        return False
    try:
        settings = folder.memory.settings()
        config = settings.config()
        dataset = list_dataset(config, folder.cache, folder.path)
    except Error:
        return False
    plan = folder.memory.saved().planned.get(questions(config, dataset)[0])
    status = Status(folder, settings, config, dataset, plan) if plan else None
    if record.format == 1:
        adopted = status and status.agrees("quantize")
        return not (adopted or is_current_in_format_1(folder, config, dataset))
    return not (status and status.agrees(stage))


def remember_plan(status: Status) -> None:
    """Call it while the run's model is the one for this plan, or is about to be."""
    memory, plan = status.folder.memory, status.plan
    planned = {asked: earlier for asked, earlier in memory.saved().planned.items() if earlier == plan}
    memory.update(planned=planned | dict.fromkeys(questions(status.config, status.dataset), plan))


def _make_plan(config: Config, dataset: Dataset) -> Plan:
    return kind_named(dataset.labelled.kind).plan(config, dataset)


def _check_places(folder: RunFolder, config: Config) -> None:
    """A run must not write where it reads, nor over the user's files."""
    for stage in STAGES:
        folder.check_ours(stage)
        for key, path in named_files(config.model_dump()):
            if path.is_relative_to(folder.path / stage):
                raise Error(
                    f"{key} is in {folder.path / stage}, which this run replaces. "
                    "Copy it out, or name another run folder with RUN or --run."
                )


def _check_class_weights(config: Config, classes: list[str], source: str) -> None:
    weights = config.train.class_weights
    for name in map(str, weights if isinstance(weights, dict) else ()):
        if name not in classes:
            raise Error(
                f"{source}: train.class_weights: there is no class '{name}'. {did_you_mean(name, classes)}"
            )


def _check_transforms(config: Config, kind: str, source: str) -> None:
    with _blamed_on(source):
        kind_named(kind).check_transforms(config.augment.transforms or [])


def _check_callbacks(config: Config, source: str) -> None:
    from pipeline.training.callbacks import check_callbacks

    with _blamed_on(source):
        check_callbacks(config.train.callbacks)


@contextmanager
def _blamed_on(source: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(f"{source}: {error}") from error
