"""The int8 model and the float one, as ONNX."""

from pipeline.backend.frameworks import keras
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of
from stm32_export.notices import add_notice
from stm32_export.onnx import float_onnx, quantized_onnx


def run(job: Job) -> ExportedOnnx:
    add_notice(job.out, notice := task_of(job.plan).notice(job.plan))
    quantized = quantized_onnx(job.results(ExportedTflite).model_file, notice)
    model = keras.models.load_model(job.results(Trained).model_file, compile=False)
    return ExportedOnnx(
        bytes=(job.out / ExportedOnnx.model_file).write_bytes(quantized),
        float_bytes=(job.out / ExportedOnnx.float_file).write_bytes(
            float_onnx(model, job.plan.shape, notice)
        ),
    )
