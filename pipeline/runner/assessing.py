"""The quick step before any stage: check the settings, list the data, and find the plan."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pipeline.backend.alone import outside_the_cluster
from pipeline.backend.cluster import is_chief
from pipeline.cache import Cache
from pipeline.config.schema import Config
from pipeline.config.validation import named_files
from pipeline.data.listing import Dataset
from pipeline.inputs.kinds import kind_named
from pipeline.models.weights.fetching import has_come
from pipeline.runner.as_stored import as_stored
from pipeline.runs.fingerprint import questions
from pipeline.runs.graph import PLAN_REVISION, STAGES
from pipeline.runs.migration import migrate, renewed_records
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options, Settings
from pipeline.runs.status import Status
from pipeline.tasks.listing import list_dataset
from pipeline.tasks.table import refuse_unused_keys, task_named, with_defaults_of
from stm32_export.errors import Error, did_you_mean

T = TypeVar("T")


class NotReadyError(Exception):
    """A worker needs something that the chief has yet to write."""


def assess(folder: RunFolder, settings: Settings) -> Status:
    config = settings.config()
    _check_places(folder, config)
    try:
        dataset = list_dataset(config, folder.cache, folder.path)
    except Error:
        if kept := as_stored(folder, settings, None):
            return kept
        raise
    kind, classes = dataset.labelled.kind, dataset.labelled.classes
    refuse_unused_keys(dataset.task, kind, config)
    config = with_defaults_of(dataset.task, kind, config)
    named = [config.train.model_dump()["callbacks"], config.augment.model_dump()["transforms"]]
    if any(named):
        _once(folder, ["checked", kind, named], bool, partial(_check_named_code, config, settings, kind))

    status = partial(Status, folder, settings, config, dataset)
    if is_chief() and (trained := folder.record("train")):
        migrate(status(trained.plan))
    # A trained model keeps the plan that it was given, whatever a later release would choose.
    planned, (asked, *shaping) = folder.run_file.saved().planned, questions(config, dataset)
    if asked in planned and (kept := status(planned[asked])).keeps_its_model:
        return kept
    if kept := as_stored(folder, settings, dataset):
        return kept
    _check_class_weights(config, classes, settings.source_of("train.class_weights"))
    key, make_plan = ["plan", PLAN_REVISION, asked], partial(_make_plan, config, dataset, Cache(folder.cache))
    plan = _once(folder, key, Plan, make_plan, outdated=lambda plan: has_come(plan.lacks))
    for earlier in filter(None, map(planned.get, shaping)):
        if (kept := status(replace(earlier, weight_bits=plan.weight_bits))).keeps_its_model:
            return kept
    return status(plan)


def is_stale(folder: RunFolder, stage: str) -> bool:
    """Whether the settings or the data have changed since a stage ran. It needs no lock, and plans nothing.

    A run that came without its data, or without its settings, is not taken for stale.
    """
    record = folder.record(stage)
    if not record or folder.run_file.is_blank:
        return False
    try:
        settings = folder.run_file.settings().updated(Options())
        config = settings.config()
        dataset = list_dataset(config, folder.cache, folder.path)
        config = with_defaults_of(dataset.task, dataset.labelled.kind, config)
    except Error:
        return False

    if as_stored(folder, settings, dataset):
        return False
    status = Status(folder, settings, config, dataset, record.plan)
    if renewed := renewed_records(status).get(stage):
        return renewed.fingerprint != status.fingerprints[stage]
    return questions(config, dataset)[0] not in folder.run_file.saved().planned or not status.agrees(stage)


def remember_plan(status: Status) -> None:
    """Call it while the run's model is the one for this plan, or is about to be."""
    run_file, plan = status.folder.run_file, status.plan
    planned = {asked: earlier for asked, earlier in run_file.saved().planned.items() if earlier == plan}
    run_file.update(planned=planned | dict.fromkeys(questions(status.config, status.dataset), plan))


def _once(
    folder: RunFolder,
    key: object,
    kind: type[T],
    step: Callable[[], T],
    outdated: Callable[[T], bool] = lambda _: False,
) -> T:
    """A slow step's result, from the cache if it can be, so that an up-to-date run imports nothing heavy."""
    cache = Cache(folder.cache)
    if (found := cache.get(key, kind)) and not (is_chief() and outdated(found)):
        return found
    if not is_chief():
        raise NotReadyError
    cache.put(key, kind, made := outside_the_cluster(step))
    return cache.get(key, kind) or made  # as the next command will read it: 16000 becomes 16000.0


def _make_plan(config: Config, dataset: Dataset, cache: Cache) -> Plan:
    from pipeline.planning.planner import make_plan  # NumPy is slow to import

    return make_plan(task_named(dataset.task, dataset.labelled.kind), config, dataset, cache)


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


def _check_named_code(config: Config, settings: Settings, kind: str) -> bool:
    key = "augment.transforms"
    try:
        kind_named(kind).check_transforms(config.augment.transforms or [])
        key = "train.callbacks"
        if config.train.callbacks:
            from pipeline.training.callbacks import check_callbacks

            check_callbacks(config.train.callbacks)
    except Error as error:
        raise Error(f"{settings.source_of(key)}: {error}") from error
    return True
