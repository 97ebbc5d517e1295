"""Checks values against the schema, and words each mistake with its source, its key and the fix."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from pipeline.config.schema import Config
from stm32_export.errors import Error, did_you_mean

_PLAIN_WORDS = {
    "model_type": "should be a section of keys and values",
    "dict_type": "should be a section of keys and values",
    "tuple_type": "should be a list, in square brackets",
    "list_type": "should be a list, in square brackets",
}
_OFF = (
    *(("teacher.name", "none"), ("model.weights", "none")),
    *(("train.label_smoothing", 0), ("train.folds", 0), ("augment.noise", 0)),
)


def section_of(field: FieldInfo) -> type[BaseModel] | None:
    """The section that a key holds, or may hold."""
    either = get_args(field.annotation) if get_origin(field.annotation) is UnionType else [field.annotation]
    for kind in either:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind
    return None


def schema_keys(section: type[BaseModel] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key, those of sections included."""
    for name, field in section.model_fields.items():
        yield prefix + name, field
        if inner := section_of(field):
            yield from schema_keys(inner, f"{prefix}{name}.")


def named_files(value: Any, key: str = "") -> Iterator[tuple[str, Path]]:
    """Each path in a dumped config, with its key."""
    if isinstance(value, Path):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from named_files(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_files(item, key)


def dotted_values(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A dumped config as single keys."""
    found: dict[str, Any] = {}
    for name, value in values.items():
        key = prefix + name
        found |= dotted_values(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return found


def given_keys(config: Config, keys: Iterable[str]) -> list[str]:
    """The keys that ask for something, among `keys` and in those that are sections."""
    values = dotted_values(config.model_dump(mode="json", exclude_defaults=True))
    asking = (key for key, value in values.items() if key != "train.display" and (key, value) not in _OFF)
    starts = tuple(f"{key}." for key in keys)
    return sorted({".".join(key.split(".")[:2]) for key in asking if f"{key}.".startswith(starts)})


def shown(value: Any) -> str:
    """One of those values, for people."""
    if value is None:
        return "unset"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def validate(values: dict[str, Any], source_of: Callable[[str], str]) -> Config:
    """`source_of` tells where the user wrote a dotted key."""
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        # A value that fits no member of a union fails once for each: keep one mistake a key.
        mistakes: dict[str, str] = {}
        for details in error.errors():
            key = _written_key(details, values)
            if key not in mistakes or details["type"] == "value_error":
                mistakes[key] = f"{source_of(key)}: {_explain(key, details)}"
        innermost = [key for key in mistakes if not any(other.startswith(f"{key}.") for other in mistakes)]
        raise Error("\n".join(mistakes[key] for key in innermost)) from None

    for key, file in named_files(config.model_dump(exclude={"data"})):
        if file.is_dir():
            fix = 'Save the model with model.save("model.keras").' if key == "model.file" else "Name a file."
            raise Error(f"{source_of(key)}: {key}: {file} is a folder. {fix}")
        if not file.is_file():
            raise Error(f"{source_of(key)}: {key}: there is no file {file}. Correct the path.")
    return config


def _written_key(details: ErrorDetails, values: Any) -> str:
    """pydantic's location, without list positions and the names that it gives to a union's members."""
    parts = []
    for part in details["loc"]:
        if isinstance(values, dict) and part in values:
            values = values[part]
            parts.append(str(part))
    if details["type"] == "missing" and isinstance(details["loc"][-1], str):
        parts.append(details["loc"][-1])
    return ".".join(parts)


def _explain(key: str, details: ErrorDetails) -> str:
    match details["type"]:
        case "extra_forbidden":
            return f"there is no key '{key}'. {_nearest_key(key)}"
        case "value_error":
            words = str(details["ctx"]["error"])
            return f"{key}: {words}{'' if words.endswith(('.', '?')) else '.'}"
        case "missing":
            return f"{key} lacks a value."
        case kind:
            rule = _PLAIN_WORDS.get(kind) or details["msg"].removeprefix("Input ").removeprefix("Tuple ")
            return f"{key} {rule.split(', unable')[0]}, but it is {details['input']!r:.80}."


def _nearest_key(key: str) -> str:
    keys = [known for known, _ in schema_keys()]
    section, _, name = key.rpartition(".")
    if misplaced := [known for known in keys if known.rpartition(".")[2] == name.casefold()]:
        return f"Did you mean {' or '.join(map(repr, misplaced))}?"
    siblings = [known.rpartition(".")[2] for known in keys if known.rpartition(".")[0] == section]
    return did_you_mean(name, siblings)
