"""A wake word's float training."""

from typing import cast

from pipeline.backend.devices import distributed_copy
from pipeline.backend.seeding import seeded_initializers
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.fitting import keeping_the_last, published, scheduled_batches, train, uses_bfloat16
from pipeline.tasks.learnt import LearntTask
from pipeline.tasks.wake.batches import WakeBatches
from pipeline.tasks.wake.mining import miner
from pipeline.tasks.wake.network import LOGITS
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.learner import Learner
from pipeline.training.optimizers import build_optimizer

_RATE = 0.03  # of Muon
_SMOOTHING_SHARE = 0.2  # of train.label_smoothing: the rarest false alarms lie far out in the logits
_TEMPERATURE = 2  # so that whole percents are fine enough steps for the threshold


def fit(job: Job, task: LearntTask) -> Trained | None:
    settings, seed = job.config.train, job.config.seed
    with seeded_initializers(seed):
        model = task.network(job.plan, (None, None), job.config.model.dropout)
    live, batches = distributed_copy(model), cast(WakeBatches, scheduled_batches(job, task, model))
    batches.miner = miner(live, batches.acoustics, job.plan.size[1], seed, job.checkpoints)

    learner = Learner(
        live,
        model,
        build_optimizer(settings.optimizer, live, rate=_RATE),
        CrossEntropy(_SMOOTHING_SHARE * settings.label_smoothing),
        seed=seed,
        bfloat16=uses_bfloat16(job, model),
    )
    # The validation's windows cannot tell one false alarm an hour from ten, so they choose no epoch.
    state = train(keeping_the_last(job), task, learner, batches)
    logits = model.get_layer(LOGITS)
    logits.set_weights([weights / _TEMPERATURE for weights in logits.get_weights()])
    return published(job, task, model, state, None, batches.has_validation)
