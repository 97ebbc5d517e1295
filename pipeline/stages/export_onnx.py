"""The int8 model and the float one, as ONNX."""

from pipeline.backend.frameworks import keras
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from stm32_export.onnx import float_onnx, quantized_onnx


def run(job: Job) -> ExportedOnnx:
    quantized = quantized_onnx(job.results(ExportedTflite).model_file)
    model = keras.models.load_model(job.results(Trained).model_file, compile=False)
    return ExportedOnnx(
        bytes=(job.out / ExportedOnnx.model_file).write_bytes(quantized),
        float_bytes=(job.out / ExportedOnnx.float_file).write_bytes(float_onnx(model, job.plan.shape)),
    )
