"""stage.json, and reading the run folder's JSON files."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from pipeline.runs.plan import Plan
from stm32_export.errors import Error
from stm32_export.files import write_whole

FORMAT = 2
RECORD = "stage.json"


class Versioned(BaseModel):
    format: int

    def write(self, file: Path) -> None:
        write_whole(file, json.dumps(self.model_dump(mode="json"), indent=2).encode() + b"\n")


class Identity(BaseModel):
    """What a stage was made from. docs/architecture.md tells what each digest covers."""

    fingerprint: str
    inputs: str
    samples: str | None = None  # None: not known


class Record(Identity, Versioned):
    revision: int = 1
    plan: Plan
    versions: dict[str, str]
    date: str | None = None
    seconds: float
    results: dict[str, Any] | None  # the stage's record in pipeline/results/, as JSON
    files: dict[str, str]  # name -> digest


V = TypeVar("V", bound=Versioned)


def read_versioned(file: Path, model: type[V]) -> V | None:
    """One of our JSON files; None if it is missing, is damaged, or is something else."""
    try:
        content = file.read_bytes()
        if (found := Versioned.model_validate(values := json.loads(content)).format) > FORMAT:
            raise Error(
                f"{file} is from a newer tinykiln (format {found}; this one reads {FORMAT}). "
                "Upgrade tinykiln, or name another run folder with RUN or --run."
            )
        return model.model_validate(values)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
