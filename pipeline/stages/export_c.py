"""The model as standalone C, with the code from a sensor's values to a class's name."""

from dataclasses import asdict

from pipeline.results.export_c import ExportedC, LayerCost
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from stm32_export.frontends.export import write_c


def run(job: Job) -> ExportedC:
    exported = job.results(ExportedTflite)
    tflite = exported.model_file.read_bytes()
    footprint = write_c(tflite, job.kind.front_end(job), exported.answers(job.plan), job.out)
    return ExportedC(macs=footprint.macs, layers=[LayerCost(**asdict(layer)) for layer in footprint.layers])
