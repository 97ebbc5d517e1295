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
    checkpoints: Path  # survives a kill; emptied when the stage's inputs change or it is published
    callbacks: Sequence[Any] = ()

    def results(self, stage: str) -> dict[str, Any]:
        """What an earlier stage returned."""
        return json.loads((self.run / stage / "stage.json").read_bytes())["results"]
