"""The results of `quantize`."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from pipeline.results.base import File, Results


class Quantized(Results):
    stage = "quantize"
    history_file: ClassVar = File("history.csv")

    shipped: str  # ptq or qat
    epochs: int  # of QAT; the last may be cut short
    steps: int | None = None  # None: not recorded
    seconds: float
    val_accuracy: dict[str, float | None]  # of float, ptq and qat; None if there is no such model
    # Of each method's answers from the float model's, in nats. Empty if validation accuracy chose.
    divergence: dict[str, float] = Field(default_factory=dict)

    @property
    def methods(self) -> list[str]:
        """Those that gave an int8 model."""
        return [method for method in ("ptq", "qat") if self.val_accuracy[method] is not None]

    def tflite_file(self, method: str) -> Path:
        return self.folder / f"{method}.tflite"
