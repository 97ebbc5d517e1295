"""What a stage is given."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.config.schema import Config


@dataclass(frozen=True)
class Plan:
    """What is settled once the classes are known, before any image is decoded."""

    classes: list[str]
    size: tuple[int, int]  # height, width
    color: str  # rgb or gray
    model: str | None  # a built-in model's name, never `auto`; None for `model.file`
    width: float
    fixed_size: bool  # the model runs at one size only
    pretrained: bool  # it starts from trained weights

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.size, 1 if self.color == "gray" else 3)


@dataclass(frozen=True)
class Job:
    config: Config  # its paths are absolute
    plan: Plan
    run: Path
    out: Path  # an empty folder, published as RUN/<stage> when the stage returns
    checkpoints: Path  # survives a kill; one for each set of inputs, deleted when the stage is published
    cache: Path | None = None  # for what only saves time
    callbacks: Sequence[Any] = ()
    up_to_date: Sequence[str] = ()  # the stages whose folders agree with this config and data

    def results(self, stage: str) -> dict[str, Any]:
        """What an earlier stage returned."""
        return json.loads((self.run / stage / "stage.json").read_bytes())["results"]
