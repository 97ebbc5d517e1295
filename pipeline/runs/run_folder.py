"""A run folder: its remembered settings, its lock, and stages published whole or not at all.

The folder may be one of the user's. A file counts as ours only while it holds what we wrote.
"""

import itertools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pipeline.runs.fingerprint import file_digest
from pipeline.runs.graph import STAGES
from pipeline.runs.settings import Settings
from stm32_export.errors import Error

FORMAT = 1
DEFAULT = "runs/default"
RECORD = "stage.json"


class RunFolder:
    def __init__(self, path: str | Path | None) -> None:
        self.path = Path(path or DEFAULT).expanduser().resolve()
        self.hidden = self.path / ".tinykiln"
        self.cache = self.hidden / "cache"
        self.log = self.path / "tinykiln.log"
        self._settings = self.path / "tinykiln.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however it ends."""
        if self.path.is_file():
            raise Error(f"The run folder {self.path} is a file. Name a folder with RUN or --run.")
        self.hidden.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.hidden / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another tinykiln process that works in {self.path}", flush=True)
            lock.acquire(poll_interval=0.2)
        try:
            for stage in STAGES:
                self._clear_replaced(stage)
            yield
        finally:
            lock.release()

    def remembered(self) -> Settings:
        saved = self._saved_settings()
        if not saved:
            return Settings()
        return Settings.from_json(saved["settings"], Path(saved["run"]), self.path)

    def remember(self, settings: Settings) -> None:
        """Until `confirm`, `take_back` restores what was remembered before."""
        before = self.remembered().to_json()
        self._save_settings(settings.to_json(), before if before != settings.to_json() else None)

    def confirm(self) -> None:
        self._save_settings(self.remembered().to_json(), None)

    def take_back(self) -> bool:
        """Whether there was anything to take back."""
        if before := self._saved_settings().get("before"):
            self._save_settings(before, None)
        return bool(before)

    def _saved_settings(self) -> dict[str, Any]:
        saved = _read_versioned(self._settings)
        if not saved and self._settings.exists():
            raise Error(f"{self._settings} is damaged, or is not ours. Move it, then name the data again.")
        return saved

    def _save_settings(self, settings: dict[str, Any], before: dict[str, Any] | None) -> None:
        saved = {"format": FORMAT, "run": str(self.path), "settings": settings, "before": before}
        if saved != self._saved_settings():
            write_json(self._settings, saved)

    def record(self, stage: str) -> dict[str, Any]:
        """A stage's stage.json; empty unless every file that it lists is there."""
        folder = self.path / stage
        record = _read_versioned(folder / RECORD)
        return record if record and all((folder / name).exists() for name in record["files"]) else {}

    def check_ours(self, stage: str) -> None:
        """Refuses a folder of the user's that has a stage's name."""
        folder = self.path / stage
        if not os.path.lexists(folder):
            return
        if folder.is_dir() and not folder.is_symlink():
            ours = _read_versioned(folder / RECORD) or not any(folder.iterdir())
            if ours or any(self._our_files(stage, folder)):
                return
        raise Error(
            f"tinykiln did not write {folder}, and the {stage} stage needs that name. "
            "Move it, or name another run folder with RUN or --run."
        )

    def checkpoints(self, stage: str, key: str) -> Path:
        return self.hidden / "checkpoints" / stage / key[:16]

    def building(self, stage: str) -> Path:
        return self.hidden / "building" / stage

    @contextmanager
    def started(self, stage: str) -> Iterator[None]:
        """Makes the empty folder in which a stage is built, and frees its space if the stage fails."""
        shutil.rmtree(self.building(stage).parent, ignore_errors=True)
        self.building(stage).mkdir(parents=True)
        try:
            yield
        finally:
            shutil.rmtree(self.building(stage), ignore_errors=True)

    def publish(self, stage: str, record: dict[str, Any]) -> None:
        built, folder = self.building(stage), self.path / stage
        files = sorted(file for file in built.rglob("*") if file.is_file())
        for file in files:
            _flush_to_disk(file)
        digests = {file.relative_to(built).as_posix(): file_digest(file) for file in files}
        write_json(built / RECORD, {"format": FORMAT, **record, "files": digests})

        self.check_ours(stage)
        if folder.exists():
            self._replaced(stage).parent.mkdir(exist_ok=True)
            folder.rename(self._replaced(stage))
        built.rename(folder)
        self._clear_replaced(stage)
        # A copy, so that we still know our files when someone deletes stage.json to force the stage.
        write_json(self._record_copy(stage), _read_versioned(folder / RECORD))
        shutil.rmtree(self.hidden / "checkpoints" / stage, ignore_errors=True)

    def _replaced(self, stage: str) -> Path:
        return self.hidden / "replaced" / stage

    def _record_copy(self, stage: str) -> Path:
        return self.hidden / "written" / f"{stage}.json"

    def _our_files(self, stage: str, folder: Path) -> Iterator[Path]:
        record = _read_versioned(folder / RECORD) or _read_versioned(self._record_copy(stage))
        for name, digest in record.get("files", {}).items():
            file = folder / name
            inside = file.resolve().is_relative_to(folder.resolve())
            if inside and file.is_file() and file_digest(file) == digest:
                yield file

    def _clear_replaced(self, stage: str) -> None:
        """Deletes our files from a stage's former folder, and hands the user's on to the new one.

        After a kill at any point of `publish`, this puts things right.
        """
        old, folder = self._replaced(stage), self.path / stage
        if not old.exists():
            return
        if not folder.exists():
            old.rename(folder)
            return
        for file in self._our_files(stage, old):
            file.unlink()
        (old / RECORD).unlink(missing_ok=True)
        _move_into(old, folder)


def _move_into(source: Path, target: Path) -> None:
    for entry in list(source.iterdir()):
        place = target / entry.name
        if entry.is_dir() and not entry.is_symlink() and (place.is_dir() or not place.exists()):
            _move_into(entry, place)
            continue
        if os.path.lexists(place):
            names = (place.with_name(f"{place.name}.kept{number}") for number in itertools.count(1))
            place = next(name for name in names if not os.path.lexists(name))
            print(f"{entry.name} was not as tinykiln wrote it, so it is kept as {place}")
        target.mkdir(parents=True, exist_ok=True)
        entry.rename(place)
    source.rmdir()


def _flush_to_disk(file: Path) -> None:
    """Without this, a power cut can leave a finished name on an empty file."""
    with suppress(PermissionError), file.open("r+b") as stream:
        os.fsync(stream.fileno())


def write_json(file: Path, value: Any) -> None:
    """Writes the file whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    partial.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
    _flush_to_disk(partial)
    partial.replace(file)


def _read_versioned(file: Path) -> dict[str, Any]:
    """One of our JSON files; empty if it is missing or is something else."""
    try:
        content = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        return {}
    if content["format"] > FORMAT:
        raise Error(
            f"{file} is from a newer tinykiln (format {content['format']}; this one reads {FORMAT}). "
            "Upgrade tinykiln, or name another run folder with RUN or --run."
        )
    return content
