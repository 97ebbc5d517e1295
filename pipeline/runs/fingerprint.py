"""Hashes of what a stage reads. A file counts by its content, wherever it lies."""

import hashlib
import json
from dataclasses import MISSING, fields
from functools import reduce
from pathlib import Path
from typing import Any

from pipeline.config.schema import Config
from pipeline.runs.graph import STAGES, UNREAD_KEYS
from pipeline.runs.job import Plan


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(value: Any) -> str:
    """Of JSON values and files' paths. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=file_digest).encode()).hexdigest()


def fingerprints(config: Config, plan: Plan, photos: str) -> dict[str, str]:
    """One for each stage. `photos` is the digest of the data's listing."""
    # Defaults are left out, so that a release with a new key or a new field retrains nobody's model.
    planned = {
        field.name: getattr(plan, field.name)
        for field in fields(plan)
        if field.default is MISSING or getattr(plan, field.name) != field.default
    }
    values: Any = config.model_dump(exclude_defaults=True) | {"plan": planned, "photos": photos}
    for section, key in (name.split(".") for name in UNREAD_KEYS):
        values.get(section, {}).pop(key, None)

    found: dict[str, str] = {}
    for name, stage in STAGES.items():
        reads = {key: reduce(_part, key.split("."), values) for key in stage.reads}
        found[name] = digest([name, stage.revision, reads, [found[need] for need in stage.needs]])
    return found


def _part(section: dict[str, Any], key: str) -> Any:
    return section.get(key, {})
