"""What the training of every task by the loop shares."""

from dataclasses import replace
from pathlib import Path

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import bfloat16_helps
from pipeline.backend.frameworks import keras
from pipeline.models.forms import deployed, takes
from pipeline.results.augment import Scheduled
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.learnt import LearntTask
from pipeline.training.batches import Batches
from pipeline.training.callbacks import build_callbacks
from pipeline.training.checkpoint import State
from pipeline.training.history import write_history
from pipeline.training.learner import Learner
from pipeline.training.loop import Loop
from pipeline.training.resolution import Epoch
from pipeline.training.validation import Validation, scorer
from stm32_export.files import file_digest


def scheduled_batches(job: Job, task: LearntTask, model: keras.Model) -> Batches:
    """Those of the epochs that `augment` fixed."""
    scheduled = job.results(Scheduled)
    epochs = scheduled.epochs
    other_sizes = {epoch.size for epoch in epochs} - {job.plan.size}
    too_small = {size for size in other_sizes if not takes(model, size)}
    for height, width in sorted(too_small):
        print(f"train: the model cannot take {height}x{width}, so those epochs train at the deployed size")
    epochs = [Epoch(*job.plan.size, epoch.strength) if epoch.size in too_small else epoch for epoch in epochs]
    return task.batches(job, epochs, scheduled.batch_size)


def uses_bfloat16(job: Job, model: keras.Model) -> bool:
    precision = job.config.train.precision
    return bfloat16_helps(model) if precision == "auto" else precision == "bfloat16"


def keeping_the_last(job: Job) -> Job:
    """Where the validation split cannot tell which weights are the best, unless the user insists."""
    train = job.config.train
    checkpoint = train.checkpoint.model_copy(update={"keep": train.checkpoint.keep or "last"})
    train = train.model_copy(update={"checkpoint": checkpoint})
    return replace(job, config=job.config.model_copy(update={"train": train}))


def as_it_is(job: Job, task: LearntTask, model: keras.Model) -> State:
    """That of a model which is scored, and not trained."""
    accuracy = scorer(model, task.objective(job))(*task.validation(job))[1]
    return State(kept={"epoch": 0, "val_accuracy": accuracy}, kept_weights=model.get_weights())


def train(job: Job, task: LearntTask, learner: Learner, batches: Batches) -> State:
    """With the user's settings and callbacks. It leaves the weights to ship in the learner's average."""
    statistics = task.statistics_samples(job, batches)
    loop = Loop(
        learner, batches, Validation(*task.validation(job), statistics), job.config.train, job.checkpoints
    )
    return loop.fit(build_callbacks(job.config.train.callbacks, job.callbacks))


def published(
    job: Job,
    task: LearntTask,
    model: keras.Model,
    state: State,
    weights: Path | None,
    on_validation: bool = False,
) -> Trained | None:
    """Writes the model and its history. `weights` is the published file that it started from."""
    if not is_chief():
        return None
    deployed(model, job.plan.size, task.ending).save(job.out / Trained.model_file)
    write_history(state.history, job.out / Trained.history_file)
    return Trained(
        epochs=len(state.history),
        steps=state.step,
        best_epoch=int(state.kept["epoch"]),
        val_accuracy=state.kept["val_accuracy"],
        parameters=model.count_params(),
        seconds=state.seconds,
        seconds_waited=state.seconds_waited,
        weights_sha256=file_digest(weights) if weights else None,
        trained_on_validation=on_validation,
    )
