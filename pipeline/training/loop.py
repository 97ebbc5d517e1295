"""The training loop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.backend.cluster import is_chief, worker_count
from pipeline.backend.devices import from_chief, losing_a_worker_explained
from pipeline.backend.frameworks import keras
from pipeline.config.training import Train
from pipeline.training.averaging import live_share
from pipeline.training.batches import Batches
from pipeline.training.callbacks import Callbacks, schedules_the_rate
from pipeline.training.checkpoint import State, load_checkpoint, save_checkpoint
from pipeline.training.display import display
from pipeline.training.learner import Learner
from pipeline.training.schedules import rate_shares
from stm32_export.errors import Error

_FEWEST_TO_CHOOSE_BY = 100  # validation images


class Diverged(Error):
    """The loss or a weight is no longer a number."""


@dataclass(frozen=True)
class Validation:
    images: np.ndarray
    labels: np.ndarray
    statistics: np.ndarray  # plain training images at the deployed size, for BatchNorm


@dataclass
class Loop:
    """Off the chief it only takes steps: callbacks, scores and checkpoints are the chief's."""

    learner: Learner
    batches: Batches
    validation: Validation
    settings: Train
    checkpoints: Path
    title: str = "train"

    def fit(self, callbacks: Sequence[keras.callbacks.Callback] = ()) -> State:
        """Trains from the last checkpoint, if there is one, and leaves the weights to ship in the average."""
        learner, batches = self.learner, self.batches
        rates = rate_shares(self.settings.schedule, batches.steps)
        if any(map(schedules_the_rate, callbacks)):
            rates = np.ones_like(rates)
        ratios = np.append(rates[1:] / rates[:-1], 1)  # so that a rate which a callback sets carries on
        learner.optimizer.learning_rate = learner.rate * rates[0]
        state = self._state = load_checkpoint(self.checkpoints, learner.variables)
        self._started = time.monotonic() - state.seconds
        mode = self.settings.display if is_chief() else "silent"

        with (
            display(mode, self.title, batches, state.step) as shown,
            batches.prefetched() as batch_of,
            losing_a_worker_explained(),
        ):
            events = self._events = Callbacks(
                [*self._early_stopping(), *callbacks, shown] if is_chief() else [],
                learner.model,
                state,
                epochs=len(batches.epochs),
                steps=batches.steps_per_epoch,
                verbose=0,
            )
            events.begin()
            first = state.step
            while state.step < batches.steps and not state.stopped:
                epoch, index = divmod(state.step, batches.steps_per_epoch)
                if index == 0 or state.step == first:
                    events.on_epoch_begin(epoch)
                events.on_train_batch_begin(index)
                images, targets = batch_of(state.step, self._chiefs_choices())
                share = live_share(self.settings.average, state.step, batches.steps)
                self._count(learner.step(images, targets, share, ratios[state.step]), len(images))
                events.on_train_batch_end(index, self._means())
                self._after_step(epoch, images.shape[1:3])
            state.seconds_waited = batches.seconds_waited
            if is_chief():
                self._finish()
        return state

    def _finish(self) -> None:
        state, average = self._state, self.learner.average.model
        self._check_finite(*state.kept_weights)
        average.set_weights(state.kept_weights)
        with self._events.showing(average):
            self._events.on_train_end(state.kept)
        average.set_weights(state.kept_weights)  # a callback may have restored others than the scored ones

    def _count(self, logs: dict[str, float], images: int) -> None:
        state = self._state
        self._check_finite(logs["loss"])
        state.sums = {name: state.sums.get(name, 0) + value * images for name, value in logs.items()}
        state.seen += images
        state.step += 1

    def _check_finite(self, *values: float | np.ndarray) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise Diverged(
                f"Training diverged by step {self._state.step + 1}. Lower train.optimizer.learning_rate."
            )

    def _means(self) -> dict[str, float]:
        return {name: total / self._state.seen for name, total in self._state.sums.items()}

    def _after_step(self, epoch: int, size: tuple[int, ...]) -> None:
        state, events, every = self._state, self._events, self.settings.checkpoint.every_steps
        epoch_over = state.step % self.batches.steps_per_epoch == 0 or events.model.stop_training
        due = state.step % (every or self.batches.steps_per_epoch) == 0 or state.step == self.batches.steps
        if is_chief() and (epoch_over or due):
            with events.showing(self.learner.average.model):
                logs = self._score(epoch) | {"height": size[0], "width": size[1]}
                state.seconds = time.monotonic() - self._started
                if epoch_over:
                    logs["seconds"] = state.seconds - sum(row["seconds"] for row in state.history)
                    state.history.append({"epoch": epoch + 1, **logs})
                    state.sums, state.seen = {}, 0
                    events.on_epoch_end(epoch, logs)
        if due and self.settings.average.copy_back:
            self.learner.average.copy_back()
        if is_chief() and (due or events.model.stop_training):
            events.record()
            save_checkpoint(self.checkpoints, state, self.learner.variables)
        state.stopped = bool(from_chief([state.stopped])[0])

    def _score(self, epoch: int) -> dict[str, float]:
        """Validates both models, and keeps the average's weights if they are the ones to ship so far."""
        learner, validation, state, choice = (
            self.learner,
            self.validation,
            self._state,
            self.settings.checkpoint,
        )
        learner.average.measure_statistics(validation.statistics)
        self._events.on_test_begin()
        loss, accuracy = learner.score_average(validation.images, validation.labels)
        self._events.on_test_end({"loss": loss, "accuracy": accuracy})
        logs = self._means() | {"val_loss": loss, "val_accuracy": accuracy, "learning_rate": learner.rate}
        logs["val_loss_live"], logs["val_accuracy_live"] = learner.score_live(
            validation.images, validation.labels
        )

        keep = choice.keep or ("best" if len(validation.labels) >= _FEWEST_TO_CHOOSE_BY else "last")
        sign = 1 if choice.direction == "max" else -1
        if (
            keep == "last"
            or not state.kept
            or sign * logs[choice.monitor] >= sign * state.kept[choice.monitor]
        ):
            state.kept, state.kept_weights = {"epoch": epoch + 1, **logs}, learner.average.model.get_weights()
        return logs

    def _chiefs_choices(self) -> tuple[int, int] | None:
        """Takes over the rate that the chief's callbacks have set, and returns their resolution."""
        size = self._events.resolution
        if worker_count() > 1:
            rate, height, width = from_chief([self.learner.rate, *(size or (0, 0))])
            self.learner.optimizer.learning_rate = rate
            size = (int(height), int(width)) if height else None
        fixed = self.learner.model.input_shape[1:3]
        if size and None not in fixed and size != fixed:
            raise Error(f"A callback set the resolution to {size}, but this model runs only at {fixed}.")
        return size

    def _early_stopping(self) -> list[keras.callbacks.Callback]:
        stopping, choice, epochs = self.settings.early_stopping, self.settings.checkpoint, self.batches.epochs
        if stopping.patience is None:
            return []
        full_size = [epoch.size for epoch in epochs].index(epochs[-1].size)
        return [
            keras.callbacks.EarlyStopping(
                choice.monitor,
                stopping.min_delta,
                stopping.patience,
                mode=choice.direction,
                start_from_epoch=full_size,
            )
        ]
