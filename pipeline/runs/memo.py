"""Slow steps' results, kept in the run folder so that an up-to-date run imports nothing heavy."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pipeline.backend.cluster import is_chief
from pipeline.models.weights.fetching import has_come
from pipeline.runs.fingerprint import digest
from pipeline.runs.graph import PLAN_REVISION
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from stm32_export.errors import Error
from stm32_export.files import write_whole

_Result = TypeVar("_Result")
_RESULTS: TypeAdapter[Plan | None] = TypeAdapter(Plan | None)


class NotReadyError(Exception):
    """A worker needs something that the chief has yet to write."""


def once(folder: RunFolder, inputs: Any, step: Callable[..., Plan | None], *arguments: Any) -> Plan | None:
    """The result of `step(*arguments)`. It runs only when `inputs` are new, or weights have come."""
    memo = folder.cache / f"{digest([step.__name__, PLAN_REVISION, inputs])[:16]}.json"
    with suppress(OSError, ValueError):
        result = _RESULTS.validate_json(memo.read_bytes())
        if not (result and is_chief() and has_come(result.lacks)):
            return result
    if not is_chief():
        raise NotReadyError
    result = outside_the_cluster(step, arguments, memo.parent)
    with suppress(PermissionError):  # it only saves time
        write_whole(memo, _RESULTS.dump_json(result))
    return result


def outside_the_cluster(step: Callable[..., _Result], arguments: tuple, scratch: Path) -> _Result:
    """TensorFlow can join a cluster only before its first operation, so the chief must not run one yet."""
    if not os.getenv("TF_CONFIG"):
        return step(*arguments)
    scratch.mkdir(parents=True, exist_ok=True)
    exchange = scratch / "exchange.pickle"
    exchange.write_bytes(pickle.dumps((step, arguments)))
    alone = {name: value for name, value in os.environ.items() if name != "TF_CONFIG"}
    try:
        subprocess.run([sys.executable, "-P", "-m", __name__, exchange], env=alone, check=True)
        outcome = pickle.loads(exchange.read_bytes())
    finally:
        exchange.unlink()
    if isinstance(outcome, Error):
        raise outcome
    return outcome


def _answer(exchange: Path) -> None:
    step, arguments = pickle.loads(exchange.read_bytes())
    try:
        outcome = step(*arguments)
    except Error as error:
        outcome = error
    exchange.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
