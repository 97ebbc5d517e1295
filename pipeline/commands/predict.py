"""Classify image files with a run's exported int8 model, without TensorFlow."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline.inputs.image.files import load_image
from pipeline.scoring.inference import tflite_scores
from stm32_export.errors import Error

_FILES_AT_ONCE = 256  # bounds the memory that decoded images take


def predict(files: Sequence[Path | str], run: Path) -> list[dict]:
    """A `file`, its `label` and all `scores` for each file, in order. Reads RUN/export-tflite alone."""
    folder = run / "export-tflite"
    try:
        tflite = (folder / "model.tflite").read_bytes()
        # Not `splitlines`, which also splits at characters that a class name may hold.
        labels = (folder / "labels.txt").read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
        exported = json.loads((folder / "stage.json").read_bytes())["results"]
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Error(
            f"{run} has no exported model: {error.filename} is missing. "
            "Run the export-tflite stage first, or name another run folder."
        ) from error

    framing = tuple(exported["size"]), exported["color"], exported["resize"]
    scores: list[list[float]] = []
    for start in range(0, len(files), _FILES_AT_ONCE):
        images = [load_image(file, *framing) for file in files[start : start + _FILES_AT_ONCE]]
        scores += tflite_scores(tflite, np.stack(images)).tolist()
    if scores and len(scores[0]) != len(labels):
        raise Error(
            f"{folder / 'labels.txt'} has {len(labels)} lines, but the model has {len(scores[0])} classes. "
            "Give each class one line, in the order of the model's outputs."
        )
    return [
        {"file": str(file), "label": labels[np.argmax(row)], "scores": dict(zip(labels, row, strict=True))}
        for file, row in zip(files, scores, strict=True)
    ]
