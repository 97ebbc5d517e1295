"""The model that ships, its thresholds, and what a TFLite Micro or STM32Cube.AI project needs beside it."""

from pipeline.inputs.kinds import KINDS
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.quantize import Quantized
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of
from stm32_export.notices import add_notice
from stm32_export.tflite import described
from stm32_export.tflite_micro import write_project_files


def run(job: Job) -> ExportedTflite:
    task, quantized, resize = task_of(job.plan), job.results(Quantized), job.config.input.resize
    tflite = described(quantized.tflite_file(quantized.shipped).read_bytes(), task.notice(job.plan))
    (job.out / ExportedTflite.model_file).write_bytes(tflite)
    (job.out / ExportedTflite.labels_file).write_bytes(
        "".join(f"{name}\n" for name in job.plan.classes).encode()
    )
    for_camera = resize if "geometry" in KINDS[job.plan.kind].capabilities else None
    write_project_files(tflite, task.output_names(job.plan), for_camera, job.out)
    add_notice(job.out, task.notice(job.plan))
    exported = ExportedTflite(
        bytes=len(tflite),
        shipped=quantized.shipped,
        resize=resize,
        crop=job.config.input.crop,
        stream=job.config.stream,
    )
    return task.calibrate(job, tflite, exported)
