"""What the user asked for: a config file, and single keys set over it. A run folder remembers both."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field

from pipeline.config.base import Written, absolute_path
from pipeline.config.model import FILE_MODEL_KEYS, NAMED_MODEL_KEYS
from pipeline.config.reading import parse_yaml, read_config_file, written_in
from pipeline.config.schema import Config
from pipeline.config.validation import validate
from stm32_export.errors import Error

DATA, BOARD, TASK = "data.path", "target.board", "task"
_PATHS = (DATA, "data.unlabelled", "data.negatives", "data.background", "model.file")

# Choosing one kind of model withdraws what was said earlier about the other kind.
_WITHDRAWS = {"model.file": NAMED_MODEL_KEYS, "model.name": FILE_MODEL_KEYS}


class Setting(NamedTuple):
    text: str  # as typed: YAML, or a bare path
    folder: Path  # where it was typed

    def value(self, key: str) -> Any:
        if key in _PATHS and not re.fullmatch(r"""".*"|'.*'|null|""", self.text):
            return Written.at(self.text, self.folder)
        return parse_yaml(self.text, self.folder, f"The setting {key}={self.text}")


@dataclass(frozen=True)
class Options:
    """One command's options."""

    config: Path | None = None
    keys: dict[str, Setting] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        config: str | Path | None = None,
        data: str | Path | None = None,
        board: str | None = None,
        settings: Mapping[str, Any] | Iterable[str] | str | None = None,
        task: str | None = None,
    ) -> Self:
        pairs = [(DATA, _as_yaml(data))] if data else []
        pairs += [(BOARD, _as_yaml(board))] if board else []
        pairs += [(TASK, task)] if task else []
        keys: dict[str, Setting] = {}
        for key, text in pairs + _pairs(settings or ()):
            for name, setting in _single_keys(key, Setting(text, Path.cwd())):
                keys.pop(name, None)
                keys[name] = setting
        return cls(absolute_path(config) if config else None, keys)


def _single_keys(key: str, setting: Setting) -> list[tuple[str, Setting]]:
    """`train={epochs: 3}` leaves the section's other keys alone, as `train.epochs=3` does."""
    if "." in key or not isinstance(section := setting.value(key), dict):
        return [(key, setting)]
    return [(f"{key}.{name}", setting._replace(text=_as_yaml(value))) for name, value in section.items()]


def _as_yaml(value: Any) -> str:
    def plain(other: Any) -> Any:
        return other.tolist() if hasattr(other, "tolist") else str(other)  # numpy's numbers; paths

    return json.dumps(value, default=plain, ensure_ascii=False)


def _pairs(settings: Mapping[str, Any] | Iterable[str] | str) -> list[tuple[str, str]]:
    if isinstance(settings, Mapping):
        return [(key, _as_yaml(value)) for key, value in settings.items()]
    pairs = []
    if isinstance(settings, str):
        # A value may hold spaces: it ends where the next `key=` begins, outside its quotes.
        settings = re.findall(r"""\S(?:="[^"]*"|='[^']*'|(?!\s+[\w.-]+=).)*""", settings, re.DOTALL)
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not all(key.strip().split(".")):
            raise Error(f"The setting '{setting}' is not KEY=VALUE. Write it as in train.epochs=30.")
        pairs.append((key.strip(), text.strip()))
    return pairs


class Settings(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """All the options so far. The aliases are their names in tinykiln.json."""

    file: Path | None = Field(None, alias="config")
    sections: dict[str, Any] | None = None  # a copy of what `file` held, which serves when the file is gone
    data: Path | None = None  # the data last used, which stays until other data is named
    keys: dict[str, Setting] = Field(default_factory=dict, alias="set")

    @property
    def file_is_gone(self) -> bool:
        return self.file is not None and self.sections is not None and not self.file.exists()

    def updated(self, options: Options) -> Self:
        keys, file, sections = self.keys, options.config or self.file, self.sections
        if file and (options.config or not self.file_is_gone):
            sections = read_config_file(file)
        if options.config and sections is not None:
            keys = {key: keys[key] for key in (DATA, BOARD) if key in keys and not _holds(sections, key)}
        withdrawn = _withdrawn(options.keys)
        kept = {
            key: setting
            for key, setting in keys.items()
            if key not in withdrawn and not any(_within(key, new) for new in options.keys)
        }
        return self.model_copy(update={"file": file, "keys": kept | options.keys, "sections": sections})

    def config(self) -> Config:
        """With the file as it was when these settings were last `updated`."""
        values: dict[str, Any] = {}
        if self.file:  # format 1 kept no copy
            sections = read_config_file(self.file) if self.sections is None else self.sections
            values = written_in(sections, self.file.parent, str(self.file))
        if self.file_is_gone and self.data and _holds(values, DATA):
            del values["data"]["path"]  # `data` has followed the run if it moved
        for key in _withdrawn(self.keys):
            if _holds(values, key):
                del values["model"][key.removeprefix("model.")]
        for key, setting in self.keys.items():
            _assign(values, key, setting.value(key))
        if self.data and not _holds(values, DATA):
            _assign(values, DATA, self.data)
        return validate(values, self.source_of)

    def source_of(self, key: str) -> str:
        """Where the user wrote a key, for messages."""
        for name, setting in reversed(self.keys.items()):
            if _within(key, name) or _within(name, key):
                also = f", over {self.file}" if self.file and not _within(key, name) else ""
                return f"The setting {name}={setting.text}{also}"
        return str(self.file or "The settings")

    def moved(self, saved_in: Path, run: Path) -> Self:
        """If the run folder has moved from `saved_in`, its config and data may have moved with it."""

        def followed(name: Path, inside: str = "") -> Path:
            with suppress(ValueError):  # on Windows, no relative path leads to another drive
                beside = absolute_path(run / os.path.relpath(name, saved_in))
                if saved_in != run and (beside / inside).exists():
                    return beside
            return name

        keys = {}
        for key, (text, folder) in self.keys.items():
            files = re.findall(r"[^\s\[{,'\"]+\.py(?=:)", text) or [text.strip("'\"")[:255]]
            keys[key] = Setting(text, followed(folder, inside=files[0]))
        file, data = (name and followed(name) for name in (self.file, self.data))
        if DATA in keys and data:
            keys[DATA] = Setting(_as_yaml(data), run)
        return self.model_copy(update={"file": file, "keys": keys, "data": data})


def _within(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def _withdrawn(keys: dict[str, Setting]) -> set[str]:
    chosen = [key for key in _WITHDRAWS if key in keys and keys[key].value(key) is not None]
    return {f"model.{name}" for key in chosen for name in _WITHDRAWS[key]}


def _holds(values: dict[str, Any], key: str) -> bool:
    section, name = key.split(".")
    return isinstance(values.get(section), dict) and name in values[section]


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        if values.get(section) is None:
            values[section] = {}
        elif not isinstance(values[section], dict):
            raise Error(f"{key} cannot be set, since '{section}' holds no keys. Set all of '{section}'.")
        values = values[section]
    values[name] = value
