"""What a stage is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import R, RunFolder


@dataclass(frozen=True)
class Job:
    config: Config  # its paths are absolute
    plan: Plan
    dataset: Dataset  # the very listings that the plan was made from
    run: RunFolder
    out: Path  # an empty folder, published as RUN/<stage> when the stage returns
    checkpoints: Path  # survives a kill; one for each set of inputs, deleted when the stage is published
    callbacks: Sequence[Any] = ()
    up_to_date: Sequence[str] = ()  # the stages whose folders agree with this config and data

    @property
    def has_data(self) -> bool:
        """Without it, a finished run goes on from its stored samples, and the listings are empty."""
        return bool(self.dataset.labelled.entries)

    def results(self, record: type[R]) -> R:
        """What an earlier stage returned."""
        results = self.run.results(record)
        assert results, f"{record.stage} has not run"
        return results
