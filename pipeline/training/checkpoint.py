"""Where a training run stands, and the one file that holds it."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.backend.devices import local
from pipeline.backend.frameworks import tf

_FILE = "checkpoint.npz"


@dataclass
class State:
    """Everything but the variables."""

    step: int = 0  # steps done
    seconds: float = 0
    seconds_waited: float = 0  # for batches
    history: list[dict[str, float]] = field(default_factory=list)
    sums: dict[str, float] = field(
        default_factory=dict
    )  # this epoch's logs so far, each times its batch size
    seen: int = 0  # this epoch's images so far
    kept: dict[str, float] = field(default_factory=dict)  # the epoch and logs of the weights to ship
    kept_weights: list[np.ndarray] = field(default_factory=list)
    resolution: Sequence[int] | None = None  # a callback's choice
    stopped: bool = False
    callbacks: dict[str, dict[str, Any]] = field(default_factory=dict)


def save_checkpoint(folder: Path, state: State, variables: Sequence[tf.Variable]) -> None:
    """A kill or a full disk at any moment leaves the checkpoint before it whole."""
    arrays = [local(variable).numpy() for variable in variables] + state.kept_weights
    text = json.dumps(
        asdict(replace(state, kept_weights=[])), default=lambda value: np.asarray(value).tolist()
    )
    partial = folder / f"{_FILE}.partial"
    with partial.open("wb") as file:
        np.savez(file, *arrays, state=text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(folder / _FILE)


def load_checkpoint(folder: Path, variables: Sequence[tf.Variable]) -> State:
    """Restores `variables` and returns the state; with no checkpoint, the state of a new run."""
    if not (folder / _FILE).exists():
        return State()
    with np.load(folder / _FILE) as saved:
        arrays = [saved[f"arr_{index}"] for index in range(len(saved) - 1)]
        state = State(**json.loads(saved["state"].item()))
    for variable, array in zip(variables, arrays, strict=False):
        variable.assign(array)
    return replace(state, kept_weights=arrays[len(variables) :])
