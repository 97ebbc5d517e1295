"""What the user sees of training."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from pipeline.backend.frameworks import keras
from pipeline.training.batches import Batches

_REDRAWS_A_SECOND = 4


@contextmanager
def display(
    mode: str, title: str, batches: Batches, done: int, steps: int
) -> Iterator[keras.callbacks.Callback]:
    """The callback that shows a run which has `done` of its `steps` behind it."""
    if mode == "auto":
        mode = "bar" if sys.stdout.isatty() else "line"
    if mode != "silent" and done:
        print(f"{title}: going on from step {done} of {steps}", flush=True)
    if mode == "bar":
        columns = TextColumn("{task.description}", markup=False), BarColumn(20), TimeRemainingColumn(), "left"
        with Progress(*columns, refresh_per_second=_REDRAWS_A_SECOND, redirect_stderr=False) as progress:
            yield _Bar(progress, title, batches, done, steps)
    else:
        yield _Lines(title, batches) if mode == "line" else keras.callbacks.Callback()


class _Lines(keras.callbacks.Callback):
    def __init__(self, title: str, batches: Batches) -> None:
        super().__init__()
        self._title, self._epochs = title, len(batches.epochs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        print(
            f"{self._title}: epoch {epoch + 1}/{self._epochs}  {logs['height']}x{logs['width']}  "
            f"loss {logs['loss']:.3f}  validation {logs['val_accuracy']:.1%} "
            f"(live {logs['val_accuracy_live']:.1%})  {logs['seconds']:.1f} s",
            flush=True,
        )


class _Bar(keras.callbacks.Callback):
    def __init__(self, progress: Progress, title: str, batches: Batches, done: int, steps: int) -> None:
        super().__init__()
        # Work is counted in pixels, or the small early epochs would promise too early an end.
        pixels = [epoch.height * epoch.width for epoch in batches.epochs]
        self._work = np.repeat(pixels, batches.steps_per_epoch).reshape(len(pixels), -1)
        self._progress, self._title, self._epoch = progress, title, 0
        self._task = progress.add_task(
            title, total=int(self._work.flat[:steps].sum()), completed=int(self._work.flat[:done].sum())
        )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._progress.advance(self._task, int(self._work[self._epoch, batch]))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        text = f"{self._title}: epoch {epoch + 1}/{len(self._work)}, validation {logs['val_accuracy']:.1%}"
        self._progress.update(self._task, description=text)
