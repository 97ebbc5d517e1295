"""What is stale in a run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.cache import digest
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.results.train import Trained
from pipeline.runs.fingerprint import fingerprints
from pipeline.runs.graph import PREPARATORY, RECIPE, STAGES, steps_to
from pipeline.runs.plan import Plan
from pipeline.runs.record import Identity
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings

# They name what the model learns from. A test file changes them only by being a copy of one of those.
_SAMPLE_LISTS = ("train.json", "val.json", "unlabelled.json")


@dataclass(frozen=True)
class Status:
    folder: RunFolder
    settings: Settings
    config: Config
    dataset: Dataset
    plan: Plan
    as_stored: bool = False  # the model stands as it was made, since its data is gone or is listed otherwise

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        records = {stage: self.folder.record(stage) for stage in RECIPE if self.as_stored}
        given = {stage: record.fingerprint for stage, record in records.items() if record}
        return fingerprints(self.config, self.plan, self.dataset, given)

    def wanted(self, stage: str) -> Identity:
        """What the stage would be made from now."""
        fingerprint, lists = self.fingerprints[stage], self._files("data")
        samples = None if stage == "data" else digest([lists.get(name) for name in _SAMPLE_LISTS])
        return Identity(fingerprint=fingerprint, inputs=self.inputs(stage, fingerprint), samples=samples)

    def inputs(self, stage: str, fingerprint: str) -> str:
        """Earlier stages' files can change under one fingerprint, as when other callbacks train a model."""
        earlier = [name for name in steps_to(stage)[:-1] if name not in PREPARATORY]
        earlier += filter(self.is_current, STAGES[stage].also_shows)
        return digest([fingerprint, [self._files(name) for name in earlier]])

    def agrees(self, stage: str) -> bool:
        """Whether the stage was made from these settings and this data."""
        made, wanted = self.folder.record(stage), self.wanted(stage)
        return made is not None and made.inputs == wanted.inputs and made.samples in (None, wanted.samples)

    def is_current(self, stage: str) -> bool:
        """The one place that decides whether a stage must run."""
        superseded = self.is_of_older_revision(stage) and not (stage in RECIPE and self.keeps_its_model)
        return self.agrees(stage) and not superseded and not self.spoilt_files(stage)

    def spoilt_files(self, stage: str) -> list[Path]:
        """Those for which the stage runs again. A history that a spreadsheet saved is not worth a model."""
        files = self.folder.spoilt_files(stage)
        return [file for file in files if file.name != Trained.history_file or not file.exists()]

    def is_of_older_revision(self, stage: str) -> bool:
        record = self.folder.record(stage)
        return record is not None and record.revision < STAGES[stage].revision

    @property
    def keeps_its_model(self) -> bool:
        """The run has a model that was trained with these settings, this plan and these files."""
        made = self.folder.record("train")
        return made is not None and made.fingerprint == self.fingerprints["train"]

    def _files(self, stage: str) -> dict[str, str]:
        record = self.folder.record(stage)
        return record.files if record else {}
