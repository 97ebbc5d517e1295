"""The model as standalone C, with the code from a camera's frame to a class's name."""

from dataclasses import asdict

from pipeline.results.export_c import ExportedC, LayerCost
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from stm32_export.codegen.compiler import compile_model
from stm32_export.frontends.camera.writer import write_camera


def run(job: Job) -> ExportedC:
    footprint = compile_model(job.results(ExportedTflite).model_file.read_bytes(), job.out)
    write_camera(job.plan.classes, job.config.input.resize, job.plan.color, job.out)
    return ExportedC(macs=footprint.macs, layers=[LayerCost(**asdict(layer)) for layer in footprint.layers])
