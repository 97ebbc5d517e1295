"""What the user sees of training."""

import sys
from typing import Any

import numpy as np

from pipeline.backend.devices import device_description
from pipeline.backend.frameworks import keras
from pipeline.progress import Progress
from pipeline.training.batches import Batches


class Display(keras.callbacks.Callback):
    """Shows a run which has `done` of its `steps` behind it."""

    def __init__(self, mode: str, title: str, batches: Batches, done: int, steps: int) -> None:
        super().__init__()
        print(f"{title}: {steps:,} steps on {device_description()}", flush=True)
        if done:
            print(f"{title}: going on from step {done} of {steps}", flush=True)
        bar = mode == "bar" or (mode == "auto" and sys.stdout.isatty())
        # Work is counted in pixels, or the small early epochs would promise too early an end.
        self._work = np.repeat(
            [epoch.height * epoch.width for epoch in batches.epochs], batches.steps_per_epoch
        )
        self._progress = Progress(title, self._work[:steps].sum(), self._work[:done].sum(), bar)
        self._title, self._epochs, self._bar = title, len(batches.epochs), bar
        self._first = self._step = done

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        # The first step's time goes into tracing, and tells nothing of the others'.
        count = self._progress.skip if self._step == self._first else self._progress.advance
        count(self._work[self._step])
        self._step += 1

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        place, score = f"epoch {epoch + 1}/{self._epochs}", f"validation {logs['val_accuracy']:.1%}"
        if self._bar:
            self._progress.title = f"{self._title}: {place}, {score}"
        else:
            if "val_accuracy_live" in logs:
                score += f" (live {logs['val_accuracy_live']:.1%})"
            size, seconds = f"{logs['height']}x{logs['width']}", logs["seconds"]
            self._progress.say(f"{place}  {size}  loss {logs['loss']:.3f}  {score}  {seconds:.1f} s ")

    def on_train_end(self, logs: Any = None) -> None:
        if self._bar:
            self._progress.clear()
            print(self._progress.title)
