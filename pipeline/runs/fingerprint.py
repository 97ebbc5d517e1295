"""Hashes of what a stage reads. A file counts by its content, wherever it lies."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from pydantic import TypeAdapter

from pipeline.cache import digest
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.models.importing.output_labels import order_beside
from pipeline.runs.graph import PLANNED_FROM, STAGES, UNREAD_KEYS
from pipeline.runs.plan import Plan

_PLANS = TypeAdapter(Plan)
_ONLY_FITTED = ("target", "stream", "quantize")


def plan_values(plan: Plan) -> dict[str, Any]:
    return _PLANS.dump_python(plan, exclude_defaults=True)


def config_values(config: Config, unread: Iterable[str]) -> dict[str, Any]:
    """Defaults are left out, so that a release with a new key retrains nobody's model."""
    values = config.model_dump(exclude_defaults=True)
    for section, key in (name.split(".") for name in unread):
        values.get(section, {}).pop(key, None)
    return values


def picked(values: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """By dotted key; `{}` for one that is at its default."""
    return {key: reduce(lambda section, name: section.get(name, {}), key.split("."), values) for key in keys}


def questions(config: Config, dataset: Dataset) -> list[str]:
    """A digest of all that the plan is made from; and, for a model that the user named, of what shapes it."""
    values = _set_only(
        picked(_with_output_order(config, dataset, ["target.compiler", "target.self_test"]), PLANNED_FROM)
    )
    asked = [digest([values, dataset.training_digest])]
    if config.model.file or config.model.name != "auto":
        shaping = {key: value for key, value in values.items() if not key.startswith(_ONLY_FITTED)}
        asked.append(digest(["named", shaping, dataset.training_digest]))
    return asked


def fingerprints(config: Config, plan: Plan, dataset: Dataset, given: dict[str, str]) -> dict[str, str]:
    """One for each stage. Those that are `given` are taken on trust."""
    values = _with_output_order(config, dataset, UNREAD_KEYS)
    values |= {"plan": plan_values(plan), "files": dataset.training_digest}
    if bits := values["plan"].pop("weight_bits", None):  # the float model is the same at any width
        values.setdefault("quantize", {})["weight_bits"] = bits
    inherited: dict[str, str] = {}
    for name, stage in STAGES.items():
        earlier = [inherited[need] for need in stage.needs]
        inherited[name] = given.get(name) or digest([name, _set_only(picked(values, stage.reads)), earlier])
    test = dataset.labelled.digest
    found = {name: digest([own, test]) if STAGES[name].reads_test else own for name, own in inherited.items()}
    return found | given


def _with_output_order(config: Config, dataset: Dataset, unread: Iterable[str]) -> dict[str, Any]:
    """A labels.txt beside model.file counts as model.labels does, but only if it reorders the outputs."""
    values, model = config_values(config, unread), config.model
    free = model.head == "auto" and not model.labels
    if free and (order := order_beside(model.file, dataset.labelled.classes)):
        values["model"]["labels"] = order
    return values


def _set_only(values: dict[str, Any]) -> dict[str, Any]:
    """So that a stage can begin to read a new key without going stale."""
    return {key: value for key, value in values.items() if value != {}}
