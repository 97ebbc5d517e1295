"""The results of `export-c`."""

from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File, Results


class LayerCost(BaseModel):
    name: str
    operator: str
    output_shape: tuple[int, ...]
    macs: int
    weight_bytes: int
    instructions: int  # estimated, for a Cortex-M4
    cycles: int | None = None  # likewise
    weight_bits: int | None = None  # as stored: 4 or 8, or 0 if the layer has no weights


class ExportedC(Results):
    stage = "export-c"
    header_file: ClassVar = File("model.h")

    macs: int
    layers: list[LayerCost]
