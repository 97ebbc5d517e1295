"""Classify files with a run's exported int8 model, without TensorFlow."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.inputs.kinds import kind_named
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.run_folder import RunFolder
from pipeline.scoring.inference import tflite_scores
from stm32_export.errors import Error


def predict(files: Sequence[Path | str], run: RunFolder) -> list[dict]:
    """A `file`, its `label` and all `scores` for each file, in order. Reads RUN/export-tflite alone."""
    record, exported = run.record(ExportedTflite.stage), run.results(ExportedTflite)
    if not (record and exported and exported.model_file.exists() and exported.labels_file.exists()):
        raise Error(
            f"{run.path} has no exported model. Run the export-tflite stage first, or name another run."
        )
    plan, score = record.plan, partial(tflite_scores, exported.model_file.read_bytes())
    # Not `splitlines`, which also splits at characters that a class name may hold.
    labels = exported.labels_file.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    if len(labels) != len(plan.classes):
        raise Error(
            f"{exported.labels_file} has {len(labels)} lines, but the model has {len(plan.classes)} classes. "
            "Give each class one line, in the order of the model's outputs."
        )
    kind = kind_named(plan.kind)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = list(pool.map(lambda file: kind.predict(file, plan, exported, score), files))
    rows = [one.scores[: len(labels)].tolist() for one in found]
    return [
        {"file": str(file), "label": labels[np.argmax(row)], "scores": dict(zip(labels, row, strict=True))}
        for file, row in zip(files, rows, strict=True)
    ]
