"""The results of `export-onnx`."""

from typing import ClassVar

from pipeline.results.base import File, Results


class ExportedOnnx(Results):
    stage = "export-onnx"
    model_file: ClassVar = File("model.onnx")
    float_file: ClassVar = File("model_float.onnx")

    bytes: int
    float_bytes: int
