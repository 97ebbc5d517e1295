"""tinykiln.json: what a run folder remembers between commands."""

from pathlib import Path
from typing import Any

from pydantic import Field

from pipeline.runs.plan import Plan
from pipeline.runs.record import FORMAT, Identity, Versioned, read_versioned
from pipeline.runs.settings import Settings
from stm32_export.errors import Error

NAME = "tinykiln.json"


class Saved(Versioned):
    run: Path  # where the folder was
    settings: Settings
    before: Settings | None = None  # until a command's options are confirmed
    config: dict[str, Any] | None = None  # every key as it was last used, for people to read
    planned: dict[str, Plan] = Field(default_factory=dict)  # the trained model's plan, by question
    adopted: dict[str, Identity] = Field(default_factory=dict)  # only migration.py reads it


class RunFile:
    """The file has a copy, from which it is restored if it is deleted."""

    def __init__(self, run: Path, copies: Path) -> None:
        self._run, self._file, self._copy = run, run / NAME, copies / NAME

    def saved(self) -> Saved:
        saved = read_versioned(self._file, Saved)
        if not saved and self._file.exists():
            raise Error(f"{self._file} is damaged, or is not ours. Move it, and give the command again.")
        new = Saved(format=FORMAT, run=self._run, settings=Settings())
        return saved or read_versioned(self._copy, Saved) or new

    @property
    def is_blank(self) -> bool:
        return not self._file.exists() and not read_versioned(self._copy, Saved)

    def settings(self) -> Settings:
        saved = self.saved()
        return saved.settings.moved(saved.run, self._run)

    def remember(self, settings: Settings) -> None:
        """Until `confirm`, `take_back` restores what was remembered before."""
        before = self.settings()
        # An edit to the config file is not ours to take back.
        changed = before.model_dump(exclude={"sections"}) != settings.model_dump(exclude={"sections"})
        self.update(run=self._run, settings=settings, before=before if changed else None)

    def confirm(self, config: dict[str, Any]) -> None:
        self.update(before=None, config=config)

    def take_back(self) -> bool:
        """Whether there was anything to take back."""
        if before := self.saved().before:
            self.update(settings=before, before=None)
        return bool(before)

    def update(self, **changes: Any) -> None:
        saved = self.saved().model_copy(update={"format": FORMAT, **changes})
        for file in (self._file, self._copy):
            if saved != read_versioned(file, Saved):
                saved.write(file)
