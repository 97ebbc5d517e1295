"""The training loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.backend.devices import losing_a_worker_explained
from pipeline.backend.frameworks import keras
from pipeline.config.training import Train
from pipeline.training.averaging import live_share
from pipeline.training.batches import Batches
from pipeline.training.callbacks import schedules_the_rate
from pipeline.training.checkpoint import State, load_checkpoint
from pipeline.training.learner import Learner
from pipeline.training.schedules import rate_shares
from pipeline.training.supervision import supervised
from pipeline.training.validation import Validation


@dataclass
class Loop:
    learner: Learner
    batches: Batches
    validation: Validation
    settings: Train
    checkpoints: Path
    title: str = "train"
    most_steps: int | None = None  # cuts the last epoch short

    @property
    def steps(self) -> int:
        return self.most_steps or self.batches.steps

    def ends_an_epoch(self, step: int) -> bool:
        return step % self.batches.steps_per_epoch == 0 or step == self.steps

    def is_checkpoint(self, step: int) -> bool:
        every = self.settings.checkpoint.every_steps or self.batches.steps_per_epoch
        return step % every == 0 or step == self.steps

    def fit(self, callbacks: Sequence[keras.callbacks.Callback] = ()) -> State:
        """Trains from the last checkpoint, if there is one, and leaves the weights to ship in the average."""
        learner, average = self.learner, self.settings.average
        rates = rate_shares(self.settings.schedule, self.steps)
        if any(map(schedules_the_rate, callbacks)):
            rates = np.ones_like(rates)
        ratios = np.append(rates[1:] / rates[:-1], 1)  # so that a rate which a callback sets carries on
        learner.optimizer.learning_rate = learner.rate * rates[0]
        learner.expect(self.batches.batch_size, self.steps)
        state = load_checkpoint(self.checkpoints, learner.variables)

        with (
            losing_a_worker_explained(),
            self.batches.prefetched() as batch_of,
            supervised(self, state, callbacks) as supervisor,
        ):
            while state.step < self.steps and not state.stopped:
                images, targets = batch_of(state.step, supervisor.before_step())
                share = live_share(average, state.step, self.steps)
                state.count(learner.step(images, targets, share, ratios[state.step]), len(images))
                supervisor.after_step(images.shape[1:3])
                if average.copy_back and self.is_checkpoint(state.step):
                    learner.average.copy_back()
                supervisor.conclude_step()
        state.seconds_waited = self.batches.seconds_waited
        return state
