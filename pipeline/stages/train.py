"""Float training with averaged weights."""

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import bfloat16_helps, distributed_copy, strategy
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.seeding import seeded_initializers
from pipeline.models.forms import deployed, takes
from pipeline.models.importing import loading
from pipeline.models.zoo.build import build
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.training.callbacks import build_callbacks
from pipeline.training.checkpoint import State
from pipeline.training.class_weights import class_weights
from pipeline.training.defaults import statistics_images
from pipeline.training.history import write_history
from pipeline.training.learner import Learner, scorer
from pipeline.training.loop import Loop, Validation
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import Epoch

_NEW_HEAD_BOOST = 10  # it has everything to learn, at a rate that is meant to spare the backbone


def run(job: Job) -> Trained | None:
    strategy()
    with seeded_initializers(job.config.seed):
        model, new_head = _first_model(job)
    complete = job.plan.pretrained and not new_head
    if not job.results(Scheduled).epochs:
        state = _as_it_is(job, model)
        if not complete:
            print("train: train.epochs is 0 and some weights are untrained, so the answers mean nothing")
    elif complete and job.config.train.checkpoint.keep != "last":
        state = _fine_tune_or_leave(job, model)
    else:
        state = _train(job, model, new_head)
    if not is_chief():
        return None
    deployed(model, job.plan.size).save(job.out / Trained.model_file)
    write_history(state.history, job.out / Trained.history_file)
    return Trained(
        epochs=len(state.history),
        steps=state.step,
        best_epoch=int(state.kept["epoch"]),
        val_accuracy=state.kept["val_accuracy"],
        parameters=model.count_params(),
        seconds=state.seconds,
        seconds_waited=state.seconds_waited,
    )


def _first_model(job: Job) -> tuple[keras.Model, tuple[str, ...]]:
    """The model before training, and the names of the layers of a head that was put on it."""
    plan, settings = job.plan, job.config.model
    if plan.model:
        return build(plan.model, plan.shape[2], plan.outputs, plan.width, settings.dropout), ()
    imported = loading.load(settings, plan.outputs)
    return imported.model, imported.head


def _as_it_is(job: Job, model: keras.Model) -> State:
    val = job.results(Stored).split("val")
    accuracy = scorer(model)(val.images, val.labels)[1]
    return State(kept={"epoch": 0, "val_accuracy": accuracy}, kept_weights=model.get_weights())


def _fine_tune_or_leave(job: Job, model: keras.Model) -> State:
    """A few photos can make a well-trained model worse, so its own weights compete."""
    before, state = _as_it_is(job, model), _train(job, model, ())
    if is_chief() and before.kept["val_accuracy"] > state.kept["val_accuracy"]:
        print("train: the model scores better on validation data as it came, so its weights stay unchanged")
        model.set_weights(before.kept_weights)
        state.kept = before.kept
    return state


def _train(job: Job, model: keras.Model, new_head: tuple[str, ...]) -> State:
    """Leaves the weights to ship in `model`."""
    settings, planned, val = job.config.train, job.results(Scheduled), job.results(Stored).split("val")
    epochs = planned.epochs
    too_small = {size for size in {epoch.size for epoch in epochs} if not takes(model, size)}
    for height, width in sorted(too_small):
        print(f"train: the model cannot take {height}x{width}, so those epochs train at the deployed size")
    epochs = [Epoch(*job.plan.size, epoch.strength) if epoch.size in too_small else epoch for epoch in epochs]
    batches = job.kind.batches(job, epochs, planned.batch_size)

    live = distributed_copy(model)
    boosted: list[tf.Variable] = [v for name in new_head for v in live.get_layer(name).trainable_weights]
    learner = Learner(
        live,
        model,
        build_optimizer(settings.optimizer, live, job.plan.pretrained, bool(new_head)),
        seed=job.config.seed,
        label_smoothing=settings.label_smoothing,
        class_weights=class_weights(settings.class_weights, job.plan.classes, batches.labels),
        boosts=[(variable, _NEW_HEAD_BOOST) for variable in boosted if job.plan.pretrained],
        bfloat16=bfloat16_helps(model) if settings.precision == "auto" else settings.precision == "bfloat16",
    )
    validation = Validation(
        val.images, val.labels, job.kind.plain_samples(job, statistics_images(len(batches.labels)))
    )
    callbacks = build_callbacks(settings.callbacks, job.callbacks)
    return Loop(learner, batches, validation, settings, job.checkpoints).fit(callbacks)
