"""What happens between steps: callbacks, validation and checkpoints.

In a `TF_CONFIG` job the chief does all of it, and the other workers follow its decisions.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipeline.backend.cluster import is_chief, worker_count
from pipeline.backend.devices import from_chief
from pipeline.backend.frameworks import keras
from pipeline.training.callbacks import Callbacks
from pipeline.training.checkpoint import State, save_checkpoint
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from pipeline.training.display import Display
from stm32_export.errors import Error
from stm32_export.frontends.camera.resizing import Size

if TYPE_CHECKING:
    from pipeline.training.loop import Loop

_ROUGH_STATISTICS = 64  # images, for a score that only draws a curve


@contextmanager
def supervised(
    loop: "Loop", state: State, callbacks: Sequence[keras.callbacks.Callback]
) -> Iterator["Worker"]:
    if not is_chief():
        yield Worker(loop, state)
        return
    if (mode := loop.settings.display) != "silent":
        callbacks = [*callbacks, Display(mode, loop.title, loop.batches, state.step, loop.steps)]
    chief = Chief(loop, state, callbacks)
    yield chief
    chief.finish()


class Worker:
    """Takes over what the chief's callbacks have decided."""

    def __init__(self, loop: "Loop", state: State) -> None:
        self.loop, self.state = loop, state

    def before_step(self) -> Size | None:
        """The resolution that a callback has chosen, if any."""
        return self._agree(None)

    def after_step(self, size: Size) -> None:
        pass

    def conclude_step(self) -> None:
        self.state.stopped = bool(from_chief([self.state.stopped])[0])

    def _agree(self, size: Size | None) -> Size | None:
        learner = self.loop.learner
        if worker_count() > 1:
            rate, height, width = from_chief([learner.rate, *(size or (0, 0))])
            learner.optimizer.learning_rate = rate
            size = (int(height), int(width)) if height else None
        fixed = learner.model.input_shape[1:3]
        if size and None not in fixed and size != fixed:
            raise Error(f"A callback set the resolution to {size}, but this model runs only at {fixed}.")
        return size


class Chief(Worker):
    def __init__(self, loop: "Loop", state: State, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        super().__init__(loop, state)
        self._first_step, self._started = state.step, time.monotonic() - state.seconds
        self._deployed: Size = loop.validation.images.shape[1:3]
        keep, enough = loop.settings.checkpoint.keep, len(loop.validation.truth) >= FEWEST_TO_CHOOSE_BY
        self._keeps_best = keep == "best" if keep else enough
        callbacks = [*self._early_stopping(), *callbacks]
        self._watched = not all(isinstance(callback, Display) for callback in callbacks)
        self._events = Callbacks(
            callbacks,
            loop.learner.model,
            loop.learner.optimizer,
            state,
            epochs=len(loop.batches.epochs),
            steps=loop.batches.steps_per_epoch,
            verbose=0,
        )
        self._events.begin()

    def before_step(self) -> Size | None:
        self._epoch, self._index = divmod(self.state.step, self.loop.batches.steps_per_epoch)
        if self._index == 0 or self.state.step == self._first_step:
            self._events.on_epoch_begin(self._epoch)
        self._events.on_train_batch_begin(self._index)
        return self._agree(self._events.resolution)

    def after_step(self, size: Size) -> None:
        loop, state, events = self.loop, self.state, self._events
        events.on_train_batch_end(self._index, state.means())
        epoch_over = loop.ends_an_epoch(state.step) or events.model.stop_training
        if not (epoch_over or loop.is_checkpoint(state.step)):
            return
        with events.showing(loop.learner.average.model):
            scored_at = size if loop.batches.rescales else self._deployed
            logs = state.means() | self._score(scored_at) | {"height": size[0], "width": size[1]}
            if scored_at == self._deployed:
                self._compete({"epoch": self._epoch + 1, **logs})
            state.seconds = time.monotonic() - self._started
            if epoch_over:
                logs["seconds"] = state.seconds - sum(row["seconds"] for row in state.history)
                state.history.append({"epoch": self._epoch + 1, **logs})
                state.sums, state.seen = {}, 0
                events.on_epoch_end(self._epoch, logs)

    def conclude_step(self) -> None:
        if self.loop.is_checkpoint(self.state.step) or self._events.model.stop_training:
            self._events.record()
            save_checkpoint(self.loop.checkpoints, self.state, self.loop.learner.variables)
        super().conclude_step()

    def finish(self) -> None:
        """Leaves the weights to ship in the average."""
        state, average = self.state, self.loop.learner.average.model
        with self._events.showing(average):
            last = state.history[-1]
            if self.loop.batches.rescales and (last["height"], last["width"]) != self._deployed:
                self._compete(last | self._score(self._deployed))
            state.check_finite(*state.kept_weights)
            average.set_weights(state.kept_weights)
            self._events.on_train_end(state.kept)
        average.set_weights(state.kept_weights)  # a callback may have restored others than the scored ones

    def _score(self, size: Size) -> dict[str, float]:
        """A model that has seen only small images misreads large ones, so `size` is the one it trains at."""
        learner, validation = self.loop.learner, self.loop.validation
        statistics = validation.statistics[: None if self._may_choose(size) else _ROUGH_STATISTICS]
        learner.average.measure_statistics(statistics, size)
        self._events.on_test_begin()
        loss, accuracy = learner.score_average(validation.images, validation.truth, size)
        self._events.on_test_end({"loss": loss, "accuracy": accuracy})
        logs = {"val_loss": loss, "val_accuracy": accuracy}
        if learner.score_live:
            live = learner.score_live(validation.images, validation.truth, size)
            logs["val_loss_live"], logs["val_accuracy_live"] = live
        return logs | {"learning_rate": learner.rate}

    def _may_choose(self, size: Size) -> bool:
        """Whether more than the history may depend on a score that is taken now, at `size`."""
        competes = size == self._deployed and (self._keeps_best or self.state.step == self.loop.steps)
        return competes or self._watched

    def _compete(self, logs: dict[str, float]) -> None:
        """Keeps the average's weights, which scored `logs`, if they are the ones to ship so far."""
        state, choice = self.state, self.loop.settings.checkpoint
        sign, monitor = 1 if choice.direction == "max" else -1, choice.monitor
        if not self._keeps_best or not state.kept or sign * logs[monitor] >= sign * state.kept[monitor]:
            state.kept, state.kept_weights = logs, self.loop.learner.average.model.get_weights()

    def _early_stopping(self) -> list[keras.callbacks.Callback]:
        stopping, choice = self.loop.settings.early_stopping, self.loop.settings.checkpoint
        if stopping.patience is None:
            return []
        sizes = [epoch.size for epoch in self.loop.batches.epochs]
        return [
            keras.callbacks.EarlyStopping(
                choice.monitor,
                stopping.min_delta,
                stopping.patience,
                mode=choice.direction,
                start_from_epoch=sizes.index(sizes[-1]),
            )
        ]
