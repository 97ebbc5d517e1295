"""What every stage's record is made of."""

from pathlib import Path
from typing import ClassVar, overload

from pydantic import BaseModel, ConfigDict, Field


class File:
    """A file of a stage. On the class it is a name, to write under `job.out`; on a record, a path."""

    def __init__(self, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, results: None, owner: type) -> str: ...
    @overload
    def __get__(self, results: "Results", owner: type) -> Path: ...
    def __get__(self, results: "Results | None", owner: type) -> str | Path:
        return self.name if results is None else results.folder / self.name


class Results(BaseModel):
    """Kept in stage.json. A field that is added later needs a default that is true of the runs before it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    stage: ClassVar[str]
    folder: Path = Field(default=Path(), exclude=True)  # set when the record is read
