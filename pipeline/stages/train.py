"""Float training with averaged weights."""

from pathlib import Path

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import bfloat16_helps, distributed_copy, strategy
from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.catalog.weights import IMAGENET
from pipeline.models.forms import deployed, takes
from pipeline.models.importing import loading
from pipeline.models.importing.order_check import check_order
from pipeline.models.weights.fetching import fetch
from pipeline.models.zoo.build import build
from pipeline.models.zoo.imagenet import load_imagenet
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.training.callbacks import build_callbacks
from pipeline.training.checkpoint import State
from pipeline.training.class_weights import class_weights
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY, statistics_images
from pipeline.training.history import write_history
from pipeline.training.learner import Learner
from pipeline.training.loop import Loop
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import Epoch
from pipeline.training.transfer import Transfer
from pipeline.training.validation import Validation, scorer
from stm32_export.files import file_digest

_ORDER_SAMPLES = 500  # on which the order of a file's outputs is checked
_NEW_HEAD_BOOST = 10  # it has everything to learn, at a rate that is meant to spare the backbone
_SKILL_FOR_A_HEAD = 0.5  # a weaker teacher may see less than the model has learnt from the labels


def run(job: Job) -> Trained | None:
    strategy()
    plan = job.plan
    if plan.lacks:
        print(f"train: it goes without {', '.join(plan.lacks)}. `tinykiln download` fetches what is missing.")
    weights = fetch(IMAGENET[plan.model, plan.width]) if plan.model and plan.pretrained else None
    with seeded_initializers(job.config.seed):
        model, new_head = _first_model(job, weights)
    complete = job.plan.pretrained and not new_head
    if not job.results(Scheduled).epochs:
        state = _as_it_is(job, model)
        if not complete:
            print("train: train.epochs is 0 and some weights are untrained, so the answers mean nothing")
    elif complete and _validation_chooses(job):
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
        weights_sha256=file_digest(weights) if weights else None,
        trained_on_validation=bool(state.step) and job.kind.batches(job, [], 1).has_validation,
    )


def _first_model(job: Job, weights: Path | None) -> tuple[keras.Model, tuple[str, ...]]:
    """The model before training, and the names of the layers of a head that was put on it."""
    plan, settings = job.plan, job.config.model
    if plan.model:
        model = build(plan.model, plan.shape[2], plan.outputs, plan.width, settings.dropout, plan.blocks)
        if weights:
            load_imagenet(model, weights)
        return model, (model.layers[-1].name,) if weights else ()
    imported = loading.load(settings, plan.outputs, plan.classes, series=plan.signal is not None)
    samples, targets = job.kind.batches(job, [Epoch(*plan.size, 0)], _ORDER_SAMPLES).batch(0)
    # Training would mend a wrong order, and model.labels is the user's word.
    refuse = not job.results(Scheduled).epochs and not settings.labels
    check_order(imported, plan.classes, samples, targets.argmax(axis=1), refuse=refuse)
    return imported.model, imported.head


def _validation_chooses(job: Job) -> bool:
    keep = job.config.train.checkpoint.keep
    return keep == "best" if keep else len(job.results(Stored).split("val").labels) >= FEWEST_TO_CHOOSE_BY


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
    if batches.has_validation:
        print(
            f"train: {len(val.labels)} validation photos are too few to choose anything by, so it trains on "
            "them too, and their score is no test. Set data.val_fraction to hold them out."
        )
        if job.callbacks:
            print("Warning: so a callback that watches val_loss or val_accuracy is misled.")
    taught = job.results(Taught) if job.plan.teacher else Taught()
    on_backbone, negatives = new_head if job.plan.pretrained else (), job.results(Stored).negatives
    transfer = Transfer(model, batches, job.plan.size, on_backbone, taught.lessons(), negatives)
    with transfer.freezing(wanted=job.config.model.freeze is None):
        state = _fit(job, transfer)
    keeps_its_head = (job.plan.pretrained and not new_head) or settings.class_weights
    if is_chief() and not keeps_its_head and taught.skill >= _SKILL_FOR_A_HEAD:
        own = model.get_weights()
        if transfer.adopt_teachers_head():
            accuracy = scorer(model)(val.images, val.labels)[1]
            if _validation_chooses(job) and accuracy < state.kept["val_accuracy"]:
                model.set_weights(own)
            else:
                state.kept["val_accuracy"] = accuracy
    return state


def _fit(job: Job, transfer: Transfer) -> State:
    settings, val = job.config.train, job.results(Stored).split("val")
    model, batches, imitation = transfer.model, transfer.batches, transfer.start()
    live = distributed_copy(model)
    boosted = [variable for name in transfer.untrained for variable in live.get_layer(name).trainable_weights]
    taught = imitation.variables if imitation else []
    learner = Learner(
        live,
        model,
        build_optimizer(settings.optimizer, live, job.plan.pretrained, bool(transfer.new_head), taught),
        seed=job.config.seed,
        label_smoothing=settings.label_smoothing * transfer.label_share,
        class_weights=class_weights(settings.class_weights, job.plan.classes, batches.labels),
        side_loss=imitation,
        boosts=[(variable, _NEW_HEAD_BOOST) for variable in boosted],
        bfloat16=bfloat16_helps(model) if settings.precision == "auto" else settings.precision == "bfloat16",
    )
    validation = Validation(
        val.images, val.labels, job.kind.plain_samples(job, statistics_images(len(batches.labels)))
    )
    callbacks = build_callbacks(settings.callbacks, job.callbacks)
    return Loop(learner, batches, validation, settings, job.checkpoints).fit(callbacks)
