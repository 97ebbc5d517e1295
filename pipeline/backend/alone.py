"""Runs a step outside a TF_CONFIG job, which TensorFlow can join only before its first operation."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from stm32_export.errors import Error

T = TypeVar("T")


def outside_the_cluster(step: Callable[[], T]) -> T:
    if not os.getenv("TF_CONFIG"):
        return step()
    alone = {name: value for name, value in os.environ.items() if name != "TF_CONFIG"}
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        command = [sys.executable, "-P", "-m", __name__, str(answer)]
        subprocess.run(command, input=pickle.dumps(step), env=alone, check=True)
        outcome = pickle.loads(answer.read_bytes())
    if isinstance(outcome, Error):
        raise outcome
    return outcome


if __name__ == "__main__":
    try:
        outcome = pickle.load(sys.stdin.buffer)()
    except Error as error:
        outcome = error
    Path(sys.argv[1]).write_bytes(pickle.dumps(outcome))
