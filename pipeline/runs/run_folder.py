"""A run folder: its lock, and stages published whole or not at all.

The folder may be one of the user's. A file counts as ours only while it holds what we wrote.
"""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from pipeline.cache import Cache
from pipeline.config.base import absolute_path
from pipeline.results.base import Results
from pipeline.runs.graph import STAGES
from pipeline.runs.record import RECORD, Record, read_versioned
from pipeline.runs.run_file import RunFile
from stm32_export.errors import Error
from stm32_export.files import file_digest, flush_to_disk, our_files

DEFAULT = "runs/default"
_LARGE_BYTES = 2**20

R = TypeVar("R", bound=Results)


class RunFolder:
    def __init__(self, path: str | Path | None) -> None:
        self.path = absolute_path(path or DEFAULT)
        self.hidden = self.path / ".tinykiln"
        self.cache = self.hidden / "cache"
        self.log = self.path / "tinykiln.log"
        self.lock = FileLock(self.hidden / "lock")
        self.run_file = RunFile(self.path, self.hidden / "written")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however it ends."""
        if self.path.is_file():
            raise Error(f"The run folder {self.path} is a file. Name a folder with RUN or --run.")
        self.hidden.mkdir(parents=True, exist_ok=True)
        try:
            self.lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another tinykiln process that works in {self.path}", flush=True)
            self.lock.acquire(poll_interval=0.2)
        try:
            for stage in STAGES:
                self._clear_replaced(stage)
                self._restore_record(stage)
            yield
        finally:
            self.lock.release()

    def record(self, stage: str) -> Record | None:
        """A stage's stage.json, whatever has become of its files."""
        return read_versioned(self.path / stage / RECORD, Record)

    def results(self, kind: type[R]) -> R | None:
        """What a stage returned when it last ran."""
        record, folder = self.record(kind.stage), self.path / kind.stage
        if not record or record.results is None:
            return None
        try:
            return kind.model_validate(record.results | {"folder": folder})
        except ValidationError:
            raise Error(f"{folder / RECORD} is damaged. Delete it, and that stage runs again.") from None

    def spoilt_files(self, stage: str) -> list[Path]:
        """The files of a stage that are missing, or are not as it wrote them."""
        record, folder = self.record(stage), self.path / stage
        digests = record.files if record else {}
        return sorted({folder / name for name in digests} - set(our_files(folder, digests, self._digest)))

    def check_ours(self, stage: str) -> None:
        """Refuses a folder of the user's that has a stage's name."""
        folder = self.path / stage
        if not os.path.lexists(folder):
            return
        if folder.is_dir() and not folder.is_symlink():
            if self.record(stage) or not any(folder.iterdir()) or any(self._our_files(stage, folder)):
                return
            if (folder / RECORD).exists():
                raise Error(
                    f"{folder / RECORD} is damaged, or is not ours, and the {stage} stage needs its folder. "
                    "Move it, with the folder, or name another run folder with RUN or --run."
                )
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

    def publish(self, stage: str, record: Record) -> None:
        built, folder = self.building(stage), self.path / stage
        files = sorted(file for file in built.rglob("*") if file.is_file())
        for file in files:
            flush_to_disk(file)
        digests = {file.relative_to(built).as_posix(): file_digest(file) for file in files}
        record = record.model_copy(update={"files": digests})
        record.write(built / RECORD)

        self.check_ours(stage)
        if folder.exists():
            self._replaced(stage).parent.mkdir(exist_ok=True)
            folder.rename(self._replaced(stage))
        built.rename(folder)
        self._clear_replaced(stage)
        # A copy, so that we still know our files when stage.json is damaged, or deleted to force the stage.
        record.write(self._record_copy(stage))
        shutil.rmtree(self.hidden / "checkpoints" / stage, ignore_errors=True)

    def rewrite(self, stage: str, record: Record) -> None:
        for file in (self.path / stage / RECORD, self._record_copy(stage)):
            record.write(file)

    def _digest(self, file: Path) -> str:
        """A large file is read again only when its size or times change."""
        stat = file.stat()
        cache = Cache(self.cache if stat.st_size >= _LARGE_BYTES else None)
        key = ["digest", str(file), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        if not (found := cache.get(key, str)):
            cache.put(key, str, found := file_digest(file))
        return found

    def _replaced(self, stage: str) -> Path:
        return self.hidden / "replaced" / stage

    def _record_copy(self, stage: str) -> Path:
        return self.hidden / "written" / f"{stage}.json"

    def _restore_record(self, stage: str) -> None:
        file, copy = self.path / stage / RECORD, self._record_copy(stage)
        record = read_versioned(copy, Record) if file.is_file() and not self.record(stage) else None
        if record and len(list(self._our_files(stage, file.parent))) == len(record.files):
            print(f"{file} was damaged, and is restored from its copy")
            record.write(file)

    def _our_files(self, stage: str, folder: Path) -> Iterator[Path]:
        record = read_versioned(folder / RECORD, Record) or read_versioned(self._record_copy(stage), Record)
        return our_files(folder, record.files if record else {})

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
