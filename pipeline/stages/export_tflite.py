"""The model that ships, when it is sure, and what a TFLite Micro or STM32Cube.AI project needs beside it."""

import numpy as np

from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite, ThresholdSource
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_scores
from pipeline.scoring.sureness import choose_threshold, default_threshold
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from stm32_export.tflite_micro import write_project_files

_ENOUGH_TO_CHOOSE_BY = 400


def run(job: Job) -> ExportedTflite:
    quantized, plan, resize = job.results(Quantized), job.plan, job.config.input.resize
    tflite = quantized.tflite_file(quantized.shipped).read_bytes()
    labels = "".join(f"{name}\n" for name in plan.classes)
    (job.out / ExportedTflite.model_file).write_bytes(tflite)
    (job.out / ExportedTflite.labels_file).write_bytes(labels.encode())
    write_project_files(
        tflite, plan.classes + ["(none)"] * plan.negatives, resize if job.kind.takes_camera else None, job.out
    )
    threshold, source = _threshold(job, tflite)
    return ExportedTflite(
        bytes=len(tflite),
        shipped=quantized.shipped,
        resize=resize,
        threshold=threshold,
        threshold_source=source,
        blank_limit=job.kind.blank_limit(job),
        stream=job.config.stream,
    )


def _threshold(job: Job, tflite: bytes) -> tuple[float, ThresholdSource]:
    classes, val = len(job.plan.classes), job.results(Stored).split("val")
    if job.config.answers.threshold is not None:
        return job.config.answers.threshold, "setting"
    if len(val.labels) < FEWEST_TO_CHOOSE_BY:
        return default_threshold(classes, job.plan.negatives), "default"
    rows = np.sort(np.random.default_rng(0).permutation(len(val.labels))[:_ENOUGH_TO_CHOOSE_BY])
    scores = tflite_scores(tflite, val.images[rows])[:, :classes]
    return choose_threshold(scores.max(axis=1), scores.argmax(axis=1) == val.labels[rows]), "validation"
