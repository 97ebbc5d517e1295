"""What the user sees of training."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rich.progress import BarColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from pipeline.backend.frameworks import keras
from pipeline.progress import Progress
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
        with Bar(*columns, refresh_per_second=_REDRAWS_A_SECOND, redirect_stderr=False) as progress:
            yield _Bar(progress, title, batches, done, steps)
    else:
        yield _Lines(title, batches, done, steps) if mode == "line" else keras.callbacks.Callback()


def _work(batches: Batches) -> np.ndarray:
    """By epoch and step. In pixels, or the small early epochs would promise too early an end."""
    pixels = [epoch.height * epoch.width for epoch in batches.epochs]
    return np.repeat(pixels, batches.steps_per_epoch).reshape(len(pixels), -1)


class _Lines(keras.callbacks.Callback):
    def __init__(self, title: str, batches: Batches, done: int, steps: int) -> None:
        super().__init__()
        self._work, self._first, self._step = _work(batches), done, done
        self._progress = Progress(title, self._work.flat[:steps].sum(), self._work.flat[:done].sum())

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._progress.advance(self._work.flat[self._step])
        if self._step == self._first:
            self._progress.restart_clock()
        self._step += 1
        self._progress.show()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._progress.say(
            f"epoch {epoch + 1}/{len(self._work)}  {logs['height']}x{logs['width']}  "
            f"loss {logs['loss']:.3f}  validation {logs['val_accuracy']:.1%} "
            f"(live {logs['val_accuracy_live']:.1%})  {logs['seconds']:.1f} s"
        )


class _Bar(keras.callbacks.Callback):
    def __init__(self, progress: Bar, title: str, batches: Batches, done: int, steps: int) -> None:
        super().__init__()
        self._work = _work(batches)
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
