"""The model that ships, and what a TFLite Micro or STM32Cube.AI project needs beside it."""

from pipeline.runs.job import Job
from stm32_export.tflite_micro import write_project_files


def run(job: Job) -> dict:
    shipped = job.results("quantize")["shipped"]
    tflite = (job.run / "quantize" / f"{shipped}.tflite").read_bytes()
    resize = job.config.input.resize
    (job.out / "model.tflite").write_bytes(tflite)
    (job.out / "labels.txt").write_bytes("".join(f"{label}\n" for label in job.plan.classes).encode())
    write_project_files(tflite, job.plan.classes, resize, job.out)
    # `predict` prepares its images from these, whatever the run's settings have become since.
    framing = {"size": list(job.plan.size), "color": job.plan.color, "resize": resize}
    return {"bytes": len(tflite), "shipped": shipped, **framing}
