"""The results of `emulate`."""

from pydantic import BaseModel

from pipeline.results.base import Results


class LayerCount(BaseModel):
    name: str
    operator: str
    macs: int
    instructions: int


class Emulated(Results):
    stage = "emulate"

    board: str
    core: str
    machine: str
    compiler: str
    images: int
    instructions: int
    front_end_instructions: int = 0  # a part of those
    cycles: int | None = None  # modelled
    stack_bytes: int
    ram_bytes: int
    flash_bytes: int
    estimated_ms: float
    layers: list[LayerCount]
    self_test: str | None  # how firmware.bin itself ended, where QEMU can boot it
