"""What the config's sections are made of."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

MIN_SIDE, MAX_SIDE = 4, 1024  # of an image, in pixels


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, value: Any, convert: Callable[[Any], Any]) -> Any:
        converted = convert(value)
        if isinstance(value, bool) and type(converted) in (int, float):
            raise ValueError("takes a number, not true or false")
        return converted


class Written(str):
    """A string that knows the folder which a relative path in it starts from.

    One config mixes a file's values with settings typed in other folders, on other days.
    """

    folder: Path

    @classmethod
    def at(cls, text: str, folder: Path) -> Self:
        written = cls(text)
        written.folder = folder
        return written


def _folder_of(value: object) -> Path:
    return value.folder if isinstance(value, Written) else Path.cwd()


def absolute_path(path: str | Path, folder: Path | None = None) -> Path:
    """pathlib's own methods raise on `~photos`, which is a fair name, and on a loop of links."""
    return Path(os.path.realpath((folder or Path.cwd()) / os.path.expanduser(path)))  # noqa: PTH111


def _absolute(value: Any) -> Path:
    if not isinstance(value, str | Path) or value == "":
        raise ValueError("must be a path, in quotes if it looks like a number")
    return absolute_path(value, _folder_of(value))


# A fingerprint covers the content of such a file, not its place.
UserPath = Annotated[Path, BeforeValidator(_absolute)]


class CodeRef(Section):
    """A function or class of the user's, written `file.py:name`."""

    file: UserPath
    name: str

    @model_validator(mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        file, _, name = value.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise ValueError(f"write '{value}' as file.py:function")
        return {"file": Written.at(file, _folder_of(value)), "name": name}

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"


class Call(Section):
    """A library's class or the user's code, with arguments: `Name`, or `Name: {argument: value}`."""

    name: str
    code: CodeRef | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _unfold(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {value: None}
        if isinstance(value, dict) and value.keys() == cls.model_fields.keys():
            return value
        if not isinstance(value, dict) or len(value) != 1:
            raise ValueError("write each entry as `Name` or `Name: {argument: value}`")
        ((name, arguments),) = value.items()
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise ValueError(f"write the entry as `{name}: {{argument: value}}`")
        code = name if ":" in name or name.endswith(".py") else None
        return {"name": name.rpartition(":")[2], "code": code, "arguments": arguments or {}}
