"""What the scoring of every task shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.data.store import Split
from pipeline.results.evaluate import Accuracy, Evaluated
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.results.spreadsheet import write_csv
from pipeline.runs.job import Job
from pipeline.scoring.inference import onnx_scores, output_grid, tflite_scores
from pipeline.scoring.outcomes import Outcomes


def _exported_files(job: Job) -> dict[str, Path]:
    """By the names of their fields in `Evaluated`."""
    quantized, onnx = job.results(Quantized), job.results(ExportedOnnx)
    files = {"float": onnx.float_file, "onnx": onnx.model_file}
    files |= {method: quantized.tflite_file(method) for method in quantized.methods}
    return files | {quantized.shipped: job.results(ExportedTflite).model_file}


def scores_of(job: Job, samples: np.ndarray) -> dict[str, np.ndarray]:
    """The outputs of each exported file."""
    files = _exported_files(job)
    by_content: dict[bytes, np.ndarray] = {}  # fine-tuning may have changed nothing
    scores, grid = {}, output_grid(files["ptq"].read_bytes())
    for name, file in files.items():
        if (model := file.read_bytes()) not in by_content:
            by_content[model] = (
                onnx_scores(model, samples, grid) if file.suffix == ".onnx" else tflite_scores(model, samples)
            )
        scores[name] = by_content[model]
    return scores


def shared_figures(
    job: Job, test: Split, measured: dict[str, Accuracy], agrees: np.ndarray
) -> dict[str, Any]:
    """Fields of `Evaluated`, from each file's score, and where the ONNX file answers as the shipped one."""
    files = _exported_files(job)
    scores = {name: dict(one, bytes=files[name].stat().st_size) for name, one in measured.items()}
    scores["onnx"]["agreement"] = float(agrees.mean())
    return dict(
        scores, shipped=job.results(Quantized).shipped, images=len(agrees), groups=len(set(test.groups))
    )


def write_answers(job: Job, test: Split, headings: Sequence[str], *columns: np.ndarray) -> None:
    """A row for each test sample, after its name."""
    rows = zip(test.names, *(column.tolist() for column in columns), strict=True)
    write_csv(job.out / Evaluated.answers_file, ("file", *headings), rows)


def write_outcomes(job: Job, test: Split, right: np.ndarray, scores: np.ndarray | None = None) -> None:
    """With each class's `scores`, `compare` can leave out a class that only one of two runs has."""
    listed, classes = {entry.name: entry.digest for entry in job.dataset.labelled.entries}, job.plan.classes
    samples = [
        f"{origin.digest or listed.get(origin.file, origin.file)}@{name.removeprefix(origin.file)[1:]}"
        for name, origin in zip(test.names, test.origins, strict=True)
    ]
    labels = [classes[label] if 0 <= label < len(classes) else "" for label in test.labels]
    columns = (samples, right, test.groups, labels, () if scores is None else scores)
    Outcomes(*map(np.asarray, columns)).save(job.out / Evaluated.outcomes_file)
