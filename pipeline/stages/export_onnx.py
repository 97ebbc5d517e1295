"""The int8 model and the float one, as ONNX."""

from pipeline.backend.frameworks import keras
from pipeline.runs.job import Job
from stm32_export.onnx import float_onnx, quantized_onnx


def run(job: Job) -> dict:
    quantized = quantized_onnx(job.run / "export-tflite" / "model.tflite")
    model = keras.models.load_model(job.run / "train" / "model.keras", compile=False)
    return {
        "bytes": (job.out / "model.onnx").write_bytes(quantized),
        "float_bytes": (job.out / "model_float.onnx").write_bytes(float_onnx(model, job.plan.shape)),
    }
