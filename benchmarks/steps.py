"""The default recipe's steps, without the validation and the checkpoint of every epoch."""

from collections.abc import Iterator

from pipeline.config.training import Average, Schedule
from pipeline.training.averaging import live_share
from pipeline.training.batches import Batches
from pipeline.training.learner import Learner
from pipeline.training.schedules import rate_shares

BATCH = 32


def steps_of(learner: Learner, batches: Batches, count: int) -> Iterator[int]:
    """Takes each step, and then gives its number."""
    learner.expect(BATCH, steps=10_000)
    for step, rate in enumerate(learner.rate * rate_shares(Schedule(), count)):
        learner.optimizer.learning_rate = rate
        learner.step(*batches.batch(step), live_share(Average(), step, count), 1)
        yield step
