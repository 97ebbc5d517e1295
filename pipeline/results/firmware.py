"""The results of `firmware`."""

from typing import ClassVar

from pydantic import BaseModel

from pipeline.results.base import File, Results
from stm32_export.boards import Board


class SelfTestImage(BaseModel):
    images: int
    classes: int
    step: int  # the images are stored at 1/step of their size
    bin_bytes: int


class Duty(BaseModel):
    """What a stream that never ends asks of the chip. All but the sensor's rest is an estimate."""

    hop_ms: float
    rest_ms: float  # of the sensor, in each hop
    awake: float  # the share of the time in which the core runs
    mah_a_day: float | None  # the chip alone, stopped between hops; None if its currents are not known

    @property
    def awake_ms(self) -> float:
        """In each hop."""
        return self.awake * self.hop_ms


class Linked(Results):
    stage = "firmware"
    bin_file: ClassVar = File("firmware.bin")

    board: Board
    named: bool  # by the user
    compiler: str
    fits: bool
    verdict: str
    flash_bytes: int
    ram_bytes: int
    flash_available_bytes: int
    ram_available_bytes: int
    arena_bytes: int
    stack_bytes: int
    instructions: int
    estimated_ms: float
    self_test: SelfTestImage | None
    duty: Duty | None = None
