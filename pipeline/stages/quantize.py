"""Calibrates, fine-tunes with fake quantization, and picks the better int8 model on validation data."""

import numpy as np

from pipeline.backend.cluster import is_chief
from pipeline.backend.devices import distributed_copy, strategy
from pipeline.backend.frameworks import keras
from pipeline.config.training import Checkpoint, Optimizer, Train
from pipeline.models.forms import logits_of
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.quantize import Quantized
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_scores
from pipeline.training.checkpoint import Diverged, State
from pipeline.training.class_weights import class_weights
from pipeline.training.defaults import default_qat_epochs
from pipeline.training.history import write_history
from pipeline.training.learner import Learner
from pipeline.training.loop import Loop
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import Epoch
from pipeline.training.validation import Validation


def run(job: Job) -> Quantized | None:
    strategy()
    settings, val = job.config.quantize, job.results(Stored).split("val")
    trained = logits_of(keras.models.load_model(job.results(Trained).model_file, compile=False))
    images = job.kind.plain_samples(job, settings.calibration_images)
    model = calibrated(trained, images, settings.per_channel_dense)
    files, state = {"ptq": to_tflite(model)}, State()
    if settings.epochs != 0:
        live = distributed_copy(model, lambda: calibrated(trained, images[:2], settings.per_channel_dense))
        try:
            state = _fine_tune(job, live, model, Validation(val.images, val.labels, images))
            files["qat"] = to_tflite(model)
        except Diverged:
            print("quantize: fine-tuning diverged, so PTQ ships. Lower quantize.learning_rate.")
    if not is_chief():
        return None

    accuracy, loss = {}, {}
    for name, tflite in files.items():
        (job.out / f"{name}.tflite").write_bytes(tflite)
        scores = tflite_scores(tflite, val.images)
        accuracy[name] = float(np.mean(scores.argmax(axis=1) == val.labels))
        loss[name] = -np.log(scores[np.arange(len(scores)), val.labels] + 1 / 256).mean()
    shipped = max(files, key=lambda name: (accuracy[name], -loss[name]))
    scored = ", ".join(f"{name.upper()} {value:.1%}" for name, value in accuracy.items())
    print(f"quantize: {shipped.upper()} ships (int8 on validation data: {scored})")
    write_history(state.history, job.out / Quantized.history_file)
    return Quantized(
        shipped=shipped,
        epochs=len(state.history),
        seconds=state.seconds,
        val_accuracy={"float": job.results(Trained).val_accuracy, "qat": None, **accuracy},
    )


def _fine_tune(job: Job, live: keras.Model, average: keras.Model, validation: Validation) -> State:
    train, quantize = job.config.train, job.config.quantize
    batches = job.kind.batches(job, [], job.results(Scheduled).batch_size)
    batches.epochs = [Epoch(*job.plan.size, 1)] * (
        quantize.epochs or default_qat_epochs(batches.steps_per_epoch)
    )
    learner = Learner(
        live,
        average,
        build_optimizer(Optimizer(name="adam", learning_rate=quantize.learning_rate), live),
        seed=job.config.seed,
        label_smoothing=train.label_smoothing,
        class_weights=class_weights(train.class_weights, job.plan.classes, batches.labels),
    )
    settings = Train(checkpoint=Checkpoint(every_steps=train.checkpoint.every_steps), display=train.display)
    return Loop(learner, batches, validation, settings, job.checkpoints, "quantize").fit()
