"""The model that ships, and what a TFLite Micro or STM32Cube.AI project needs beside it."""

from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from stm32_export.tflite_micro import write_project_files


def run(job: Job) -> ExportedTflite:
    quantized, plan, resize = job.results(Quantized), job.plan, job.config.input.resize
    tflite = quantized.tflite_file(quantized.shipped).read_bytes()
    (job.out / ExportedTflite.model_file).write_bytes(tflite)
    (job.out / ExportedTflite.labels_file).write_bytes("".join(f"{name}\n" for name in plan.classes).encode())
    write_project_files(tflite, plan.classes, resize, job.out)
    return ExportedTflite(bytes=len(tflite), shipped=quantized.shipped, resize=resize)
