"""Cross-validation by person: the recipe is trained once for each fold, without that fold's people."""

from collections.abc import Callable

import numpy as np

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import local, losing_a_worker_explained
from pipeline.config.training import Train
from pipeline.data.entry import few
from pipeline.inputs.signal.front_end import frames_of, streamed_inputs
from pipeline.inputs.signal.kind import Signals, store_of
from pipeline.progress import tracked
from pipeline.results.augment import Scheduled
from pipeline.runs.job import Job
from pipeline.tasks.classify.epoch import as_trained, batches_of
from pipeline.tasks.classify.examples import Examples, are_lasting, folds_of, learnt_from, plain_inputs
from pipeline.tasks.classify.groups import group_scores
from pipeline.tasks.classify.held_out import MOST_WINDOWS, Fold, with_negatives
from pipeline.tasks.classify.joining import joined
from pipeline.training.averaging import live_share
from pipeline.training.batches import Batches
from pipeline.training.checkpoint import State
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.learner import Learner
from pipeline.training.schedules import rate_shares
from pipeline.training.validation import predictor
from stm32_export.frontends.signal.signal import Signal

_HOPS_A_WINDOW = 16  # at which a fold's stream is answered, so that any later hop needs no training


def cross_validate(job: Job, kind: Signals, learner: Learner) -> None:
    """Writes each fold, and leaves the learner as it was. Tracing takes long, so all share the learner."""
    folds, examples, scheduled = folds_of(job), learnt_from(job), job.results(Scheduled)
    files = [job.checkpoints / Fold.file_name(number) for number in range(len(folds))]
    waiting = [number for number, file in enumerate(files) if not file.exists()]
    start = [local(variable).numpy() for variable in learner.variables]
    answers = predictor(learner.average.model, CrossEntropy())
    # As for the last training, so that a resumed run traces what an unbroken one does.
    steps = batches_of(job, kind, examples, scheduled.epochs, scheduled.batch_size).steps
    learner.expect(scheduled.batch_size, steps)
    for number in waiting:
        held = np.isin(examples.groups, folds[number])
        title, rest = f"train: fold {number + 1} of {len(folds)}", examples[~held]
        batches = batches_of(job, kind, rest, scheduled.epochs, scheduled.batch_size)
        _train(learner, batches, job.config.train, title)
        if is_chief():
            learner.average.measure_statistics(as_trained(batches, job.plan.size), job.plan.size)
            own = examples[held & (examples.labels < len(job.plan.classes))]
            if (learnt := np.isin(own.labels, rest.labels)).any():
                own = own[learnt]
            fold = _tested(job, own, number, len(folds), answers)
            fold.save(files[number])
            scores = group_scores(fold.right(len(job.plan.classes)), fold.people.tolist())
            print(f"{title}: {few(f'{one.group} {one.accuracy:.1%}' for one in scores)}", flush=True)
        for variable, value in zip(learner.variables, start, strict=True):
            variable.assign(value)
    for file in files if is_chief() else ():
        (job.out / file.name).write_bytes(file.read_bytes())


def _train(learner: Learner, batches: Batches, settings: Train, title: str) -> None:
    """The loop without validation, callbacks and checkpoints: the people held out choose nothing."""
    rates, state = rate_shares(settings.schedule, batches.steps), State()
    ratios = np.append(rates[1:] / rates[:-1], 1)
    learner.optimizer.learning_rate = learner.rate * rates[0]
    with losing_a_worker_explained(), batches.prefetched() as batch_of:
        for step in tracked(range(batches.steps), title):
            images, targets = batch_of(step, None)
            share = live_share(settings.average, step, batches.steps)
            state.count(learner.step(images, targets, share, ratios[step]), len(images))
            every = settings.checkpoint.every_steps or batches.steps_per_epoch
            if settings.average.copy_back and state.step % every == 0:
                learner.average.copy_back()


def _tested(
    job: Job, held: Examples, number: int, folds: int, answers: Callable[[np.ndarray], np.ndarray]
) -> Fold:
    def outputs(inputs: np.ndarray) -> np.ndarray:
        return (np.rint(256 * np.exp(answers(inputs))).clip(max=255) - 128).astype(np.int8)

    store, frames = store_of(job), frames_of(store_of(job).signal)
    hop_frames = max(1, frames.count(store.signal.window) // _HOPS_A_WINDOW)
    front_end = Signal(store.signal.rate_hz, store.signal.window, frames, hop_frames)
    streamed = with_negatives(job, held, scores=False, fold=number, folds=folds)
    samples, truth = joined(store, streamed, are_lasting(job), MOST_WINDOWS // folds)
    stream = outputs(streamed_inputs(samples, front_end, job.plan.shape, exact=False))
    people = np.where(held.of_a_person, held.groups, "")
    return Fold(outputs(plain_inputs(job, held)), held.labels, people, stream, front_end.hop, *truth)
