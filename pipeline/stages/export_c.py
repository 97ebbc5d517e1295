"""The model as standalone C, with the code from a camera's frame to a class's name."""

from dataclasses import asdict
from typing import Any

from pipeline.runs.job import Job
from stm32_export.codegen.compiler import compile_model
from stm32_export.frontends.camera.writer import write_camera


def run(job: Job) -> dict[str, Any]:
    footprint = compile_model((job.run / "export-tflite" / "model.tflite").read_bytes(), job.out)
    write_camera(job.plan.classes, job.config.input.resize, job.plan.color, job.out)
    return {"macs": footprint.macs, "layers": [asdict(layer) for layer in footprint.layers]}
