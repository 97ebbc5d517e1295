"""Score the exported files themselves on the test split."""

import json
from typing import Any

import numpy as np

from pipeline.data.store import load_split
from pipeline.runs.job import Job
from pipeline.scoring.inference import onnx_scores, tflite_scores
from pipeline.scoring.metrics import accuracy, by_class


def run(job: Job) -> dict:
    test = load_split(job.run / "data", "test")
    quantize = job.results("quantize")
    shipped = quantize["shipped"]
    files = {"float": "export-onnx/model_float.onnx", "onnx": "export-onnx/model.onnx"}
    for method in ("ptq", "qat"):
        if quantize["val_accuracy"][method] is not None:
            files[method] = "export-tflite/model.tflite" if method == shipped else f"quantize/{method}.tflite"

    metrics: dict[str, Any] = {"shipped": shipped, "images": len(test.labels), "qat": None}
    scores: dict[bytes, np.ndarray] = {}  # by content: fine-tuning may have changed nothing
    answers = {}
    for name, file in files.items():
        model = (job.run / file).read_bytes()
        if model not in scores:
            scores[model] = (onnx_scores if file.endswith(".onnx") else tflite_scores)(model, test.images)
        answers[name] = scores[model].argmax(axis=1)
        metrics[name] = accuracy(answers[name], test.labels) | {"bytes": len(model)}
        if name == shipped:
            np.save(job.out / "scores.npy", scores[model])

    metrics["onnx"]["agreement"] = float(np.mean(answers["onnx"] == answers[shipped]))
    metrics |= {"classes": job.plan.classes, **by_class(answers[shipped], test.labels, job.plan.classes)}
    text = json.dumps(metrics, indent=2, ensure_ascii=False)
    (job.out / "metrics.json").write_text(f"{text}\n", encoding="utf-8")
    return metrics
