"""Runs whatever is stale on the way to a stage."""

import importlib
import importlib.metadata
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.backend.cluster import is_chief
from pipeline.backend.garbage import collected_seldom
from pipeline.cache import digest
from pipeline.results.base import Results
from pipeline.runner import workers
from pipeline.runner.assessing import assess, remember_plan
from pipeline.runs.graph import DISTRIBUTED, PREPARATORY, STAGES, steps_to
from pipeline.runs.job import Job
from pipeline.runs.log import noise_to
from pipeline.runs.record import FORMAT, Record
from pipeline.runs.run_file import NAME
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import DATA, Options
from pipeline.runs.status import Status
from stm32_export.errors import Error

LIBRARIES = ["tinykiln", "tensorflow", "tf-keras", "tensorflow-model-optimization", "ai-edge-litert"]
LIBRARIES += ["albumentations", "pillow", "numpy", "tf2onnx", "onnx", "onnxruntime", "ziglang"]


@contextmanager
def opened(folder: RunFolder, options: Options | None) -> Iterator[Status]:
    """Locks and assesses the run. Without options, goes on with the command that last had some."""
    if not is_chief():
        with noise_to(Path(os.devnull)):  # only the chief writes the log
            yield workers.follow_chief(folder, options or Options())
        return
    if options:
        _check_before_writing(folder, options)
    with folder.locked(), noise_to(folder.log), workers.failure_told(folder), collected_seldom():
        orphan = folder.run_file.is_blank and folder.record("train")
        status = _assess_with(folder, options or Options())
        if orphan and not status.keeps_its_model:
            raise _lost_settings(folder)
        if options:
            folder.run_file.remember(status.settings.model_copy(update={"data": status.config.data.path}))
        if status.keeps_its_model:
            remember_plan(status)
        yield status


def build(status: Status, goal: str, callbacks: Sequence[Any] = ()) -> None:
    for stage in steps_to(goal):
        if status.is_current(stage):
            continue
        if is_chief():
            _build_stage(status, stage, callbacks)
            continue
        if stage in DISTRIBUTED:
            _call(status, stage, callbacks)
        workers.wait_for(status, stage)


def confirm(status: Status) -> None:
    """From here the settings stay, even if a later stage refuses."""
    if is_chief():
        status.folder.run_file.confirm(status.config.model_dump(mode="json"))


def _assess_with(folder: RunFolder, options: Options) -> Status:
    """Settings that were meant for other data are an unseen cause, so a refusal of new data names them."""
    settings = folder.run_file.settings().updated(options)
    try:
        return assess(folder, settings)
    except Error as error:
        earlier = [f"{key}={one.text}" for key, one in settings.keys.items() if key not in options.keys]
        if settings.file and not options.config:
            earlier.insert(0, str(settings.file))
        if not (earlier and DATA in options.keys):
            raise
        raise Error(
            f"{error}\n{folder.path} remembers from earlier commands: {', '.join(earlier)}. "
            "To start without those, name a new run folder with RUN or --run."
        ) from error


def _check_before_writing(folder: RunFolder, options: Options) -> None:
    """A mistake in the config leaves no new folder behind, and no file of ours among the data."""
    if folder.run_file.settings().updated(options).config().data.path == folder.path:
        raise Error(f"{folder.path} is both the data and the run folder. Name another with RUN or --run.")


def _lost_settings(folder: RunFolder) -> Error:
    return Error(
        f"{folder.path} holds a trained model, but its {NAME} is missing, so its settings are unknown. "
        f"Put that file back, give the same data and settings again, or delete {folder.path / 'train'}."
    )


def _build_stage(status: Status, stage: str, callbacks: Sequence[Any]) -> None:
    folder, now = status.folder, datetime.now().astimezone()
    print(f"\n[{stage}] {STAGES[stage].summary}", flush=True)
    print(f"\n[{stage}] {now:%Y-%m-%d %H:%M:%S}", file=sys.stderr, flush=True)
    if status.agrees(stage):
        _name_spoilt_files(status, stage)
    identity, started = status.wanted(stage), time.monotonic()
    try:
        with folder.started(stage):
            results = _call(status, stage, callbacks)
            if stage not in PREPARATORY:  # or a later refusal would make the next command train anew
                confirm(status)
                remember_plan(status)
            record = Record(
                format=FORMAT,
                **identity.model_dump(),
                revision=STAGES[stage].revision,
                plan=status.plan,
                versions=_versions(),
                date=now.isoformat(timespec="seconds"),
                seconds=round(time.monotonic() - started, 1),
                results=results.model_dump(mode="json") if results else None,
                files={},
            )
            folder.publish(stage, record)
    except Error as error:
        if folder.run_file.take_back():
            raise Error(
                f"{error}\nThis command's options were not remembered, so give them again."
            ) from error
        raise


def _name_spoilt_files(status: Status, stage: str) -> None:
    if spoilt := ", ".join(map(str, status.spoilt_files(stage))):
        if stage in DISTRIBUTED and status.is_of_older_revision(stage):
            raise Error(
                f"Missing or changed: {spoilt}. An earlier release made this model, and this one would make "
                f"another. Put back what was there, or delete {status.folder.path / stage} to go on."
            )
        print(f"Missing or changed, so made again: {spoilt}")


@cache
def _versions() -> dict[str, str]:
    return {library: importlib.metadata.version(library) for library in LIBRARIES}


def _call(status: Status, stage: str, callbacks: Sequence[Any]) -> Results | None:
    # Keras numbers its layers' names through a process, and those names end up in the exports.
    if frameworks := sys.modules.get("pipeline.backend.frameworks"):
        frameworks.keras.backend.reset_uids()
    folder = status.folder
    job = Job(
        status.config,
        status.plan,
        status.dataset,
        run=folder,
        out=folder.building(stage),
        checkpoints=folder.checkpoints(
            stage, digest([status.wanted(stage).model_dump(), STAGES[stage].revision])
        ),
        callbacks=callbacks,
        up_to_date=[name for name in STAGES if status.is_current(name)],
    )
    if is_chief():
        job.checkpoints.mkdir(parents=True, exist_ok=True)
    return importlib.import_module(f"pipeline.stages.{stage.replace('-', '_')}").run(job)
