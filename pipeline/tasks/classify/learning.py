"""A classifier's float training: where it starts, and which weights it keeps."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import distributed_copy
from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.models.importing import loading
from pipeline.models.importing.order_check import check_order
from pipeline.models.weights.fetching import fetch
from pipeline.models.zoo.imagenet import load_imagenet
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.classify.class_weights import class_weights
from pipeline.tasks.classify.teaching.lessons import lessons_of
from pipeline.tasks.classify.transfer import Transfer
from pipeline.tasks.fitting import as_it_is, published, scheduled_batches, train, uses_bfloat16
from pipeline.tasks.learnt import LearntTask, watch_validation
from pipeline.training.batches import OneHot
from pipeline.training.checkpoint import State
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from pipeline.training.learner import Learner
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import Epoch
from pipeline.training.validation import scorer
from stm32_export.errors import Error

_ORDER_SAMPLES = 500  # on which the order of a file's outputs is checked
_NEW_HEAD_BOOST = 10  # it has everything to learn, at a rate that is meant to spare the backbone


# Has the use of the learner before it trains, and leaves it as it was.
Trial = Callable[[Learner], None]


def fit(job: Job, task: LearntTask, trial: Trial | None = None) -> Trained | None:
    plan = job.plan
    weights = fetch(file) if (file := task.weights(plan)) else None
    with seeded_initializers(job.config.seed):
        model, new_head = _first_model(job, task, weights)
    complete = job.plan.pretrained and not new_head
    if not job.results(Scheduled).epochs:
        state = as_it_is(job, task, model)
        if not complete:
            print("train: train.epochs is 0 and some weights are untrained, so the answers mean nothing")
    elif complete and _validation_chooses(job):
        state = _fine_tune_or_leave(job, task, model)
    else:
        state = _train(job, task, model, new_head, trial)
    return published(
        job, task, model, state, weights, bool(state.step) and task.batches(job, [], 1).has_validation
    )


def _first_model(job: Job, task: LearntTask, weights: Path | None) -> tuple[keras.Model, tuple[str, ...]]:
    """The model before training, and the names of the layers of a head that was put on it."""
    plan, settings = job.plan, job.config.model
    if plan.model:
        model = task.network(plan, (None, None), settings.dropout)
        if weights:
            load_imagenet(model, weights)
        return model, (model.layers[-1].name,) if weights else ()
    imported = loading.load(settings, plan.outputs, plan.classes, series=plan.signal is not None)
    samples, targets = task.batches(job, [Epoch(*plan.size, 0)], _ORDER_SAMPLES).batch(0)
    # Training would mend a wrong order, and model.labels is the user's word.
    refuse = not job.results(Scheduled).epochs and not settings.labels
    labelled = np.ptp(targets, axis=1) > 0  # noise is of no class
    check_order(imported, plan.classes, samples[labelled], targets[labelled].argmax(axis=1), refuse=refuse)
    return imported.model, imported.head


def _validation_chooses(job: Job) -> bool:
    keep = job.config.train.checkpoint.keep
    return keep == "best" if keep else len(job.results(Stored).split("val").labels) >= FEWEST_TO_CHOOSE_BY


def _fine_tune_or_leave(job: Job, task: LearntTask, model: keras.Model) -> State:
    """A few photos can make a well-trained model worse, so its own weights compete."""
    before, state = as_it_is(job, task, model), _train(job, task, model, ())
    if is_chief() and before.kept["val_accuracy"] > state.kept["val_accuracy"]:
        print("train: the model scores better on validation data as it came, so its weights stay unchanged")
        model.set_weights(before.kept_weights)
        state.kept = before.kept
    return state


def _train(
    job: Job, task: LearntTask, model: keras.Model, new_head: tuple[str, ...], trial: Trial | None = None
) -> State:
    """Leaves the weights to ship in `model`."""
    settings, val = job.config.train, job.results(Stored).split("val")
    batches = scheduled_batches(job, task, model)
    if batches.has_validation and watch_validation(job.callbacks):
        raise Error(
            "A callback watches the validation photos, but the teacher's lessons hold them. "
            f"Delete {job.run.path / Taught.stage}, or set data.val_fraction."
        )
    if batches.has_validation:
        print(
            f"train: {len(val.labels)} validation photos are too few to choose anything by, so it trains on "
            "them too, and their score is no test. Set data.val_fraction to hold them out."
        )
    taught = job.results(Taught) if job.plan.teacher else Taught()
    on_backbone, negatives = new_head if job.plan.pretrained else (), job.results(Stored).negatives
    keeps_its_head = (job.plan.pretrained and not new_head) or settings.class_weights
    skill = 0 if keeps_its_head else taught.skill
    transfer = Transfer(model, batches, job.plan.size, on_backbone, lessons_of(taught), negatives, skill)
    labels = (
        transfer.lessons.targets.argmax(axis=1) if transfer.lessons else cast(OneHot, batches.targets).labels
    )
    with transfer.freezing(wanted=job.config.model.freeze is None):
        state = _fit(job, task, transfer, labels[labels >= 0], trial)
    if is_chief():
        own = model.get_weights()
        if transfer.adopt_teachers_head():
            accuracy = scorer(model, task.objective(job))(val.images, val.labels)[1]
            worse = _validation_chooses(job) and accuracy < state.kept["val_accuracy"]
            if worse and not transfer.reliance:  # or its own head has learnt to be unsure
                model.set_weights(own)
            else:
                state.kept["val_accuracy"] = accuracy
    return state


def _fit(job: Job, task: LearntTask, transfer: Transfer, labels: np.ndarray, trial: Trial | None) -> State:
    settings, model, imitation = job.config.train, transfer.model, transfer.start()
    live = distributed_copy(model)
    boosted = [variable for name in transfer.untrained for variable in live.get_layer(name).trainable_weights]
    smoothing = settings.label_smoothing * transfer.label_share
    weights = class_weights(settings.class_weights, job.plan.classes, labels)
    objective = CrossEntropy(smoothing, weights, imitation, len(job.plan.classes))
    learner = Learner(
        live,
        model,
        build_optimizer(
            settings.optimizer, live, job.plan.pretrained, bool(transfer.new_head), objective.variables
        ),
        objective,
        seed=job.config.seed,
        boosts=[(variable, _NEW_HEAD_BOOST) for variable in boosted],
        bfloat16=uses_bfloat16(job, model),
    )
    if trial:
        trial(learner)
    return train(job, task, learner, transfer.batches)
