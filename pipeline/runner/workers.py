"""The other machines of a TF_CONFIG job: they write nothing, wait for the chief, and stop when it has."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from pipeline.runner.assessing import NotReadyError, assess
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Options
from pipeline.runs.status import Status
from stm32_export.errors import Error
from stm32_export.files import write_whole

PATIENCE_SECONDS = 600  # for the chief to start
ABSENCE_SECONDS = 60  # make's chief lets go of the lock between stages, for much less than this
_STARTED = time.time()


@contextmanager
def failure_told(folder: RunFolder) -> Iterator[None]:
    """Leaves word of why the chief stopped."""
    _failure_file(folder).unlink(missing_ok=True)
    try:
        yield
    except BaseException as error:
        with suppress(OSError):
            write_whole(_failure_file(folder), (str(error) or type(error).__name__).encode(errors="replace"))
        raise


def follow_chief(folder: RunFolder, options: Options) -> Status:
    """Waits until the chief has prepared the same config."""
    for second in range(PATIENCE_SECONDS):
        remembered = folder.run_file.settings()
        settings = remembered.updated(options)
        with suppress(NotReadyError):
            if settings.config() == remembered.config():
                return assess(folder, settings)
        if second == 0:
            print(f"Waiting for the chief to prepare {folder.path}", flush=True)
        _stop_if_failed(folder, since=_STARTED)
        time.sleep(1)
    _stop_if_failed(folder, since=0)
    raise Error(
        f"The chief has not prepared {folder.path} with this worker's settings. "
        "Start every worker with the same options, on a run folder that they all share."
    )


def wait_for(status: Status, stage: str) -> None:
    print(f"Waiting for the chief to publish {stage}", flush=True)
    folder, seen = status.folder, time.monotonic()
    while not status.is_current(stage):
        _stop_if_failed(folder, since=_STARTED)
        if _is_locked(folder):
            seen = time.monotonic()
        elif time.monotonic() - seen > ABSENCE_SECONDS:
            _stop_if_failed(folder, since=0)
            raise ConnectionError(f"The chief has gone before {stage}. Run the same command on every worker.")
        time.sleep(0.2)


def _failure_file(folder: RunFolder) -> Path:
    return folder.hidden / "failure"


def _stop_if_failed(folder: RunFolder, since: float) -> None:
    """Word from before this worker started may be of a job that is now being tried again."""
    file = _failure_file(folder)
    with suppress(FileNotFoundError):
        if file.stat().st_mtime >= since:
            raise ConnectionError(f"The chief has stopped: {file.read_text('utf-8', 'replace')}")


def _is_locked(folder: RunFolder) -> bool:
    try:
        with folder.lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
