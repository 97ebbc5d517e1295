"""Running a command in a process of its own, so that its time and memory are its own."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple


class Measured(NamedTuple):
    output: str
    seconds: float
    peak_mib: float


def measure(*arguments: object) -> Measured:
    """Runs Python with `arguments`. Its stderr, which TensorFlow fills, is shown only if it fails."""
    started, command = time.monotonic(), [sys.executable, *map(str, arguments)]
    with (
        TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.stderr.write(errors.read())
            sys.exit(os.waitstatus_to_exitcode(status))
    unit = 1 if sys.platform == "darwin" else 2**10
    return Measured(output, time.monotonic() - started, usage.ru_maxrss * unit / 2**20)


def tinykiln(stage: str, run: Path, *options: str) -> Measured:
    return measure("-c", "from pipeline.commands.cli import main; main()", stage, f"--run={run}", *options)


def record(run: Path, stage: str) -> dict[str, Any]:
    return json.loads((run / stage / "stage.json").read_bytes())


def history(run: Path) -> list[dict[str, float]]:
    with (run / "train" / "history.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
