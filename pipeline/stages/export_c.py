"""The model as standalone C, with the code from a sensor's values to the task's answer."""

from dataclasses import asdict

from pipeline.results.export_c import ExportedC, LayerCost
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.tasks.table import task_of
from stm32_export.frontends.export import write_c
from stm32_export.notices import add_notice


def run(job: Job) -> ExportedC:
    tflite = job.results(ExportedTflite).model_file.read_bytes()
    footprint = write_c(tflite, task_of(job.plan).front_end(job), job.out)
    add_notice(job.out, task_of(job.plan).notice(job.plan))
    return ExportedC(macs=footprint.macs, layers=[LayerCost(**asdict(layer)) for layer in footprint.layers])
