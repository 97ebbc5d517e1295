"""Score the exported files themselves on the test split."""

import numpy as np

from pipeline.results.data import Stored
from pipeline.results.evaluate import Evaluated, FileScore, OnnxScore
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from pipeline.scoring.inference import onnx_scores, tflite_scores
from pipeline.scoring.metrics import accuracy, by_class


def run(job: Job) -> Evaluated:
    test, classes = job.results(Stored).split("test"), job.plan.classes
    quantized, onnx = job.results(Quantized), job.results(ExportedOnnx)
    files = {"float": onnx.float_file, "onnx": onnx.model_file}
    files |= {method: quantized.tflite_file(method) for method in quantized.methods}
    files[quantized.shipped] = job.results(ExportedTflite).model_file

    scores: dict[bytes, np.ndarray] = {}  # by content: fine-tuning may have changed nothing
    answers, scored = {}, {}
    for name, file in files.items():
        model = file.read_bytes()
        if model not in scores:
            scores[model] = (onnx_scores if file.suffix == ".onnx" else tflite_scores)(model, test.images)
        answers[name] = scores[model][:, : len(classes)].argmax(axis=1)
        scored[name] = FileScore(**dict(accuracy(answers[name], test.labels)), bytes=len(model))
        if name == quantized.shipped:
            np.save(job.out / Evaluated.scores_file, scores[model])

    shipped = answers[quantized.shipped]
    confusion, per_class = by_class(shipped, test.labels, classes)
    evaluated = Evaluated(
        shipped=quantized.shipped,
        images=len(test.labels),
        float=scored["float"],
        ptq=scored["ptq"],
        qat=scored.get("qat"),
        onnx=OnnxScore(**dict(scored["onnx"]), agreement=float(np.mean(answers["onnx"] == shipped))),
        classes=classes,
        confusion=confusion,
        per_class=per_class,
    )
    (job.out / Evaluated.metrics_file).write_text(evaluated.model_dump_json(indent=2) + "\n", "utf-8")
    return evaluated
