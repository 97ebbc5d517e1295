"""The results of `quantize`."""

from pathlib import Path
from typing import ClassVar

from pipeline.results.base import File, Results


class Quantized(Results):
    stage = "quantize"
    history_file: ClassVar = File("history.csv")

    shipped: str  # ptq or qat
    epochs: int
    seconds: float
    val_accuracy: dict[str, float | None]  # of float, ptq and qat; None if there is no such model

    @property
    def methods(self) -> list[str]:
        """Those that gave an int8 model."""
        return [method for method in ("ptq", "qat") if self.val_accuracy[method] is not None]

    def tflite_file(self, method: str) -> Path:
        return self.folder / f"{method}.tflite"
