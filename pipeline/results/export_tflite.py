"""The results of `export-tflite`."""

from typing import ClassVar

from pipeline.config.input import Stream
from pipeline.results.base import File, Results


class ExportedTflite(Results):
    """`predict` needs only this and its plan, whatever the settings have become. A task adds to it."""

    stage = "export-tflite"
    model_file: ClassVar = File("model.tflite")
    labels_file: ClassVar = File("labels.txt")

    bytes: int
    shipped: str
    resize: str
    crop: tuple[float, float, float, float] = (0, 0, 1, 1)
    stream: Stream = Stream()
