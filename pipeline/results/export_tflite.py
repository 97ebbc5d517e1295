"""The results of `export-tflite`."""

from typing import ClassVar

from pipeline.results.base import File, Results


class ExportedTflite(Results):
    stage = "export-tflite"
    model_file: ClassVar = File("model.tflite")
    labels_file: ClassVar = File("labels.txt")

    bytes: int
    shipped: str
    # `predict` prepares its samples from this and from the plan, whatever the settings have become since.
    resize: str
