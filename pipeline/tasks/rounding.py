"""Rounds the model, trains it with the rounding in place, and ships the one nearer to the float model."""

import math
from collections.abc import Callable

import numpy as np

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import distributed_copy, from_chief, strategy
from pipeline.backend.frameworks import keras
from pipeline.config.training import Checkpoint, Train
from pipeline.models.forms import logits_of
from pipeline.quantization import repair
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.results.augment import Scheduled
from pipeline.results.quantize import Quantized
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.scoring.inference import quick_scores
from pipeline.training.batches import Batches
from pipeline.training.checkpoint import Diverged, State
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from pipeline.training.history import write_history
from pipeline.training.learner import Learner
from pipeline.training.loop import Loop
from pipeline.training.objective import Objective
from pipeline.training.resolution import Epoch
from pipeline.training.validation import Validation, predictor

_MOST_COMPARED = 1000
_MOST_EPOCHS = 200  # a handful of samples has no more to teach


def round_and_repair(
    job: Job, objective: Objective, validation: Validation, batches_of: Callable[[int], Batches], ending: str
) -> Quantized | None:
    """The validation's plain training samples set the ranges. `batches_of` takes a batch size."""
    settings, samples = job.config.quantize, validation.statistics
    exact = logits_of(keras.models.load_model(job.results(Trained).model_file, compile=False))

    def rounded(calibration: np.ndarray) -> keras.Model:
        return calibrated(exact, calibration, settings.per_channel_dense, job.plan.weight_bits)

    model = rounded(samples)
    measure = _divergence_meter(exact, model, objective, validation)
    files, divergence, state = {"ptq": to_tflite(model, ending)}, {"ptq": measure()}, State()
    if settings.epochs != 0:
        live = distributed_copy(model, lambda: rounded(samples[:2]))
        learner = repair.imitator(live, model, exact, objective, settings.learning_rate)
        try:
            state = _fine_tune(job, learner, batches_of, validation, divergence["ptq"])
            files["qat"], divergence["qat"] = to_tflite(model, ending), measure()
        except Diverged:
            print("quantize: fine-tuning diverged, so PTQ ships. Lower quantize.learning_rate.")
    elif job.plan.weight_bits == 4:
        print("Warning: four-bit weights lose accuracy without fine-tuning, and quantize.epochs is 0.")
    if not is_chief():
        return None

    accuracy = {}
    for name, tflite in files.items():
        (job.out / f"{name}.tflite").write_bytes(tflite)
        accuracy[name] = objective.accuracy(quick_scores(tflite, validation.images), validation.truth)
    shipped = min(files, key=lambda name: divergence[name])
    scored = ", ".join(f"{name.upper()} {value:.2g}" for name, value in divergence.items())
    print(f"quantize: {shipped.upper()} ships (divergence from the float model's answers: {scored})")
    write_history(state.history, job.out / Quantized.history_file)
    return Quantized(
        shipped=shipped,
        epochs=len(state.history),
        steps=state.step,
        seconds=state.seconds,
        val_accuracy={"float": job.results(Trained).val_accuracy, "qat": None, **accuracy},
        divergence=divergence,
    )


def _divergence_meter(
    exact: keras.Model, model: keras.Model, objective: Objective, validation: Validation
) -> Callable[[], float]:
    """It needs no labels, so training samples can join a handful of validation samples."""
    samples = validation.images[:: math.ceil(len(validation.images) / _MOST_COMPARED)]
    if len(samples) < FEWEST_TO_CHOOSE_BY:
        samples = np.concatenate([samples, validation.statistics[: 2 * FEWEST_TO_CHOOSE_BY]])
    answers, predict = predictor(exact, objective)(samples), predictor(model, objective)
    return lambda: objective.divergence(answers, predict(samples))


def _fine_tune(
    job: Job, learner: Learner, batches_of: Callable[[int], Batches], validation: Validation, lost: float
) -> State:
    train, epochs = job.config.train, job.config.quantize.epochs
    batch_size = min(job.results(Scheduled).batch_size, repair.BATCH_SIZE * strategy().num_replicas_in_sync)
    batches = batches_of(batch_size)
    steps = (epochs or _MOST_EPOCHS) * batches.steps_per_epoch
    if not epochs:
        steps = min(steps, repair.steps_to_repair(from_chief([lost])[0]))
    batches.epochs = [Epoch(*job.plan.size, 1)] * math.ceil(steps / batches.steps_per_epoch)
    checkpoint = Checkpoint(keep="last", every_steps=train.checkpoint.every_steps)
    settings = Train(checkpoint=checkpoint, display=train.display)
    return Loop(learner, batches, validation, settings, job.checkpoints, "quantize", steps).fit()
