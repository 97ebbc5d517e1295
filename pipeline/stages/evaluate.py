"""Score the exported files themselves on the test split."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.data.listing import Listing
from pipeline.data.store import Split
from pipeline.results.data import Stored
from pipeline.results.evaluate import Evaluated, FileScore, OnnxScore, Unknowns
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.results.spreadsheet import write_csv
from pipeline.runs.job import Job
from pipeline.scoring.inference import onnx_scores, tflite_scores
from pipeline.scoring.metrics import accuracy, by_class
from pipeline.scoring.sureness import are_sure, coverage, coverage_curve


def run(job: Job) -> Evaluated:
    test, classes, exported = job.results(Stored).split("test"), job.plan.classes, job.results(ExportedTflite)
    samples, files = job.kind.as_sensed(job, "test"), _files(job)
    scores = _scores_of(files, samples)
    chosen = {name: rows[:, : len(classes)].argmax(axis=1) for name, rows in scores.items()}
    scored = {
        name: FileScore(**dict(accuracy(chosen[name], test.labels)), bytes=file.stat().st_size)
        for name, file in files.items()
    }

    shipped, answers = scores[exported.shipped], exported.answers(job.plan)
    said, confidence = chosen[exported.shipped], shipped[:, : len(classes)].max(axis=1)
    right, sure = said == test.labels, are_sure(answers, shipped, samples)
    eligible = are_sure(replace(answers, threshold=-128), shipped, samples)
    score = partial(tflite_scores, exported.model_file.read_bytes())
    confusion, per_class = by_class(said, test.labels, classes)
    evaluated = Evaluated(
        shipped=exported.shipped,
        images=len(test.labels),
        float=scored["float"],
        ptq=scored["ptq"],
        qat=scored.get("qat"),
        onnx=OnnxScore(**dict(scored["onnx"]), agreement=float(np.mean(chosen["onnx"] == said))),
        classes=classes,
        confusion=confusion,
        per_class=per_class,
        sure=coverage(exported.threshold, sure, right),
        coverage=coverage_curve(confidence, eligible, right),
        unknowns=[
            Unknowns(title=title, count=len(some), sure=int(are_sure(answers, score(some), some).sum()))
            for title, some in job.kind.unknowns(job).items()
        ],
        more_scores=job.kind.more_scores(job, shipped, score),
    )

    (job.out / Evaluated.metrics_file).write_text(evaluated.model_dump_json(indent=2) + "\n", "utf-8")
    np.save(job.out / Evaluated.scores_file, shipped)
    np.savez(job.out / Evaluated.outcomes_file, samples=_identities(test, job.dataset.labelled), right=right)
    rows = zip(test.names, test.labels, said, confidence.tolist(), sure, right, strict=True)
    write_csv(
        job.out / Evaluated.answers_file,
        ("file", "label", "answer", "confidence", "sure", "right"),
        (
            (name, classes[label], classes[answer], round(share, 4), *(str(flag).lower() for flag in flags))
            for name, label, answer, share, *flags in rows
        ),
    )
    return evaluated


def _files(job: Job) -> dict[str, Path]:
    quantized, onnx = job.results(Quantized), job.results(ExportedOnnx)
    files = {"float": onnx.float_file, "onnx": onnx.model_file}
    files |= {method: quantized.tflite_file(method) for method in quantized.methods}
    return files | {quantized.shipped: job.results(ExportedTflite).model_file}


def _scores_of(files: dict[str, Path], samples: np.ndarray) -> dict[str, np.ndarray]:
    by_content: dict[bytes, np.ndarray] = {}  # fine-tuning may have changed nothing
    scores = {}
    for name, file in files.items():
        if (model := file.read_bytes()) not in by_content:
            by_content[model] = (onnx_scores if file.suffix == ".onnx" else tflite_scores)(model, samples)
        scores[name] = by_content[model]
    return scores


def _identities(test: Split, listing: Listing) -> list[str]:
    """By content, so that `compare` pairs the same samples wherever they lie. A window is FILE@TIME."""
    digests = {entry.name: entry.digest for entry in listing.entries}
    parts = ((name, "") if name in digests else name.rpartition("@")[::2] for name in test.names)
    return [f"{digests.get(file, file)}@{time}" for file, time in parts]
