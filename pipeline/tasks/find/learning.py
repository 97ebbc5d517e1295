"""Float training of the grid, from ImageNet's weights."""

from pathlib import Path

from pipeline.backend.devices import distributed_copy
from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.models.weights.fetching import fetch
from pipeline.models.zoo.grid import first_layers, grid_model
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.find.answer import Finder
from pipeline.tasks.find.grid import PLACE_OUTPUTS
from pipeline.tasks.find.objective import GridObjective
from pipeline.tasks.fitting import as_it_is, published, scheduled_batches, train, uses_bfloat16
from pipeline.tasks.learnt import LearntTask
from pipeline.training.learner import Learner
from pipeline.training.optimizers import build_optimizer

_FIRST_LOGIT = -3.0  # most cells are background
_RATE = 4e-3  # every layer has much to learn: ImageNet taught it what, and never where
_FROZEN_BLOCKS = 2  # they suit any photo, and would take a third of the time


def network(
    plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float = 0, weights: Path | None = None
) -> keras.Model:
    assert plan.blocks
    first_logits = [_FIRST_LOGIT] * len(plan.classes) + [0.0] * PLACE_OUTPUTS
    return grid_model(plan.shape[2], first_logits, plan.width, plan.blocks, weights, dropout, size)


def fit(job: Job, task: LearntTask, finder: Finder) -> Trained | None:
    weights, objective = fetch(file) if (file := task.weights(job.plan)) else None, GridObjective(finder)
    with seeded_initializers(job.config.seed):
        model = network(job.plan, (None, None), job.config.model.dropout, weights)
    batches = scheduled_batches(job, task, model)
    if not batches.epochs:
        print("train: train.epochs is 0 and some weights are untrained, so the answers mean nothing")
        return published(job, task, model, as_it_is(job, task, model), weights)

    frozen, rate = (first_layers(model, _FROZEN_BLOCKS), _RATE) if weights else ([], None)
    for layer in frozen:
        layer.trainable = False
    live = distributed_copy(model)
    optimizer = build_optimizer(
        job.config.train.optimizer, live, job.plan.pretrained, new_head=True, rate=rate
    )
    learner = Learner(
        live, model, optimizer, objective, seed=job.config.seed, bfloat16=uses_bfloat16(job, model)
    )
    state = train(job, task, learner, batches)
    for layer in frozen:  # quantization trains them all
        layer.trainable = True
    return published(job, task, model, state, weights)
