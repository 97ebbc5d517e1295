"""Runs whatever is stale on the way to a stage."""

import importlib
import importlib.metadata
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.backend.cluster import is_chief
from pipeline.commands.summary import print_results, print_settings
from pipeline.runs.graph import DISTRIBUTED, PREPARATORY, STAGES, steps_to
from pipeline.runs.job import Job
from pipeline.runs.log import noise_to
from pipeline.runs.memo import NotReadyError
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from pipeline.runs.status import Prepared, prepare
from stm32_export.errors import Error

LIBRARIES = ["tinykiln", "tensorflow", "tf-keras", "tensorflow-model-optimization", "ai-edge-litert"]
LIBRARIES += ["albumentations", "pillow", "numpy", "tf2onnx", "onnx", "onnxruntime", "ziglang"]
WORKER_PATIENCE_SECONDS = 600


def run(goal: str, folder: RunFolder, options: Options, callbacks: Sequence[Any] = ()) -> None:
    """One whole command."""
    steps_to(goal)  # refuses an unknown stage before anything is remembered
    with opened(folder, options) as prepared:
        print_settings(prepared)
        if callbacks and prepared.is_current("train"):
            print("`train` is up to date, so it calls no callback. Delete its folder to train again.")
        build(prepared, goal, callbacks)
        finish(prepared, goal)


@contextmanager
def opened(folder: RunFolder, options: Options | None) -> Iterator[Prepared]:
    """Locks and prepares the run. Without options, goes on with the command that last had some."""
    if not is_chief():
        with noise_to(Path(os.devnull)):  # only the chief writes the log
            yield _follow_chief(folder, options or Options())
        return
    if options and not folder.path.exists():
        folder.remembered().updated(options).config()  # a mistake in the config leaves no new folder behind
    with folder.locked(), noise_to(folder.log):
        prepared = prepare(folder, folder.remembered().updated(options or Options()))
        if options:
            folder.remember(replace(prepared.settings, photos=prepared.config.data.path))
        yield prepared


def build(prepared: Prepared, goal: str, callbacks: Sequence[Any] = ()) -> None:
    for stage in steps_to(goal):
        if prepared.is_current(stage):
            continue
        if is_chief():
            _build_stage(prepared, stage, callbacks)
        else:
            _join_stage(prepared, stage, callbacks)


def finish(prepared: Prepared, goal: str) -> None:
    if is_chief():
        prepared.folder.confirm()
    print_results(prepared, goal)


def _build_stage(prepared: Prepared, stage: str, callbacks: Sequence[Any]) -> None:
    folder = prepared.folder
    print(f"\n[{stage}] {STAGES[stage].summary}", flush=True)
    print(f"\n[{stage}] {datetime.now():%Y-%m-%d %H:%M:%S}", file=sys.stderr, flush=True)
    record = {
        "fingerprint": prepared.fingerprints[stage],
        "inputs": prepared.inputs(stage),
        "plan": asdict(prepared.plan),
        "versions": _versions(),
    }
    started = time.monotonic()
    try:
        with folder.started(stage):
            results = _call(prepared, stage, callbacks)
            # From here the settings stay even if a later stage refuses, or the next command would train anew.
            if stage not in PREPARATORY:
                folder.confirm()
            seconds = round(time.monotonic() - started, 1)
            folder.publish(stage, record | {"seconds": seconds, "results": results})
    except Error as error:
        if folder.take_back():
            raise Error(
                f"{error}\nThis command's options were not remembered, so give them again."
            ) from error
        raise


@cache
def _versions() -> dict[str, str]:
    return {library: importlib.metadata.version(library) for library in LIBRARIES}


def _call(prepared: Prepared, stage: str, callbacks: Sequence[Any]) -> dict[str, Any]:
    # Keras numbers its layers' names through a process, and those names end up in the exports.
    if frameworks := sys.modules.get("pipeline.backend.frameworks"):
        frameworks.keras.backend.reset_uids()
    folder = prepared.folder
    job = Job(
        prepared.config,
        prepared.plan,
        run=folder.path,
        out=folder.building(stage),
        checkpoints=folder.checkpoints(stage, prepared.inputs(stage)),
        cache=folder.cache,
        callbacks=callbacks,
        up_to_date=[name for name in STAGES if prepared.is_current(name)],
    )
    if is_chief() and stage in DISTRIBUTED:
        job.checkpoints.mkdir(parents=True, exist_ok=True)
    return importlib.import_module(f"pipeline.stages.{stage.replace('-', '_')}").run(job)


def _follow_chief(folder: RunFolder, options: Options) -> Prepared:
    """Waits, without writing, until the chief has prepared the same config."""
    for second in range(WORKER_PATIENCE_SECONDS):
        remembered = folder.remembered()
        settings = remembered.updated(options)
        with suppress(NotReadyError):
            if settings.config() == remembered.config():
                return prepare(folder, settings)
        if second == 0:
            print(f"Waiting for the chief to prepare {folder.path}", flush=True)
        time.sleep(1)
    raise Error(
        f"The chief has not prepared {folder.path} with this worker's settings. "
        "Start every worker with the same options, on a run folder that they all share."
    )


def _join_stage(prepared: Prepared, stage: str, callbacks: Sequence[Any]) -> None:
    if stage in DISTRIBUTED:
        _call(prepared, stage, callbacks)
    print(f"Waiting for the chief to publish {stage}", flush=True)
    while not prepared.is_current(stage):
        time.sleep(0.2)
