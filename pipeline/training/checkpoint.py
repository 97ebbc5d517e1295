"""Where a training run stands, and the one file that holds it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import local
from pipeline.backend.frameworks import tf
from stm32_export.errors import Error
from stm32_export.files import replacing

_FILE = "checkpoint.npz"


class Diverged(Error):
    """The loss or a weight is no longer a number."""


@dataclass
class State:
    """Everything but the variables."""

    step: int = 0  # steps done
    seconds: float = 0
    seconds_waited: float = 0  # for batches
    history: list[dict[str, float]] = field(default_factory=list)
    sums: dict[str, float] = field(default_factory=dict)  # this epoch's logs, each times its batch size
    seen: int = 0  # this epoch's images so far
    kept: dict[str, float] = field(default_factory=dict)  # the epoch and logs of the weights to ship
    kept_weights: list[np.ndarray] = field(default_factory=list)
    resolution: Sequence[int] | None = None  # a callback's choice
    stopped: bool = False
    callbacks: dict[str, dict[str, Any]] = field(default_factory=dict)

    def count(self, logs: dict[str, float], images: int) -> None:
        """Adds a step."""
        self.check_finite(logs["loss"])
        self.sums = {name: self.sums.get(name, 0) + value * images for name, value in logs.items()}
        self.seen += images
        self.step += 1

    def means(self) -> dict[str, float]:
        return {name: total / self.seen for name, total in self.sums.items()}

    def check_finite(self, *values: float | np.ndarray) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise Diverged(f"Training diverged by step {self.step + 1}. Lower train.optimizer.learning_rate.")


def save_checkpoint(folder: Path, state: State, variables: Sequence[tf.Variable]) -> None:
    """A kill or a full disk at any moment leaves the checkpoint before it whole."""
    arrays = [local(variable).numpy() for variable in variables] + state.kept_weights
    text = json.dumps(
        asdict(replace(state, kept_weights=[])), default=lambda value: np.asarray(value).tolist()
    )
    with replacing(folder / _FILE) as file:
        np.savez(file, *arrays, state=text)


def load_checkpoint(folder: Path, variables: Sequence[tf.Variable]) -> State:
    """Restores `variables` and returns the state; with no usable checkpoint, the state of a new run."""
    file = folder / _FILE
    if not file.exists():
        return State()
    try:
        state, arrays = _read(file, [tuple(variable.shape) for variable in variables])
    except Exception as error:  # a damaged archive fails in zipfile, zlib, numpy or json, each in its own way
        if is_chief():
            aside = file.replace(file.with_suffix(".damaged"))
            print(f"The checkpoint cannot be used ({error}), so training starts again. It is now {aside}")
        return State()
    for variable, array in zip(variables, arrays, strict=True):
        variable.assign(array)
    return state


def _read(file: Path, shapes: list[tuple[int, ...]]) -> tuple[State, list[np.ndarray]]:
    with np.load(file) as saved:
        arrays = [saved[f"arr_{index}"] for index in range(len(saved) - 1)]
        state = State(**json.loads(saved["state"].item()))
    values, state.kept_weights = arrays[: len(shapes)], arrays[len(shapes) :]
    if [array.shape for array in values] != shapes:
        raise ValueError("it holds other weights than this model's")
    return state, values
