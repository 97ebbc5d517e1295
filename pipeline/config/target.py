"""The config's `target` section: the board, and what the application needs of it."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from pipeline.config.base import Section
from stm32_export.boards import KIB, Board, Serial, find_board
from stm32_export.chips import SERIES, series_of
from stm32_export.errors import Error
from stm32_export.frontends.camera.sensor import MAX_SIDE, Sensor

_CORE_REGISTERS = 0xE000_0000


def _pin(name: object) -> object:
    if not isinstance(name, str) or not re.fullmatch(r"P[A-K](\d|1[0-5])", name.upper()):
        raise ValueError("write a pin as ST does, from PA0 to PK15")
    if name.upper() in ("PA13", "PA14"):
        raise ValueError(f"{name} is a pin of SWD, and using it would lock the debugger out")
    return name.upper()


Pin = Annotated[str, BeforeValidator(_pin)]
FrameSide = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class OwnSerial(Section):
    uart: str = Field(description="The one that the self-test prints on, such as USART2.")
    tx: Pin = Field(description="Its transmitting pin, such as PA2.")
    af: int = Field(ge=0, le=15, description="That pin's alternate function, from the datasheet.")


class OwnBoard(Section):
    name: str = Field("custom board", description="What messages and the report call it.")
    part: str = Field("", description="The chip, such as STM32F446RE.")
    core: Literal["m0plus", "m4", "m7", "m33", "m55", "m85"] = Field(description="Its Cortex-M core.")
    mhz: float = Field(gt=0, description="Its clock, for the estimate of time.")
    flash_kib: int = Field(gt=0, le=2**18, description="Its flash.")
    ram_kib: int = Field(gt=0, le=2**18, description="All of its RAM.")
    block_kib: int | None = Field(None, gt=0, description="Its largest contiguous RAM. Unset: all of it.")
    ram_address: int = Field(
        Board.ram_address, ge=0, lt=2**32, multiple_of=16, description="Where that block starts."
    )
    flash_address: int = Field(
        Board.flash_address, ge=0, lt=2**32, multiple_of=128, description="Where the firmware starts."
    )
    serial: OwnSerial | None = Field(None, description="Where the self-test prints. It needs `part`.")
    led: Pin | None = Field(None, description="The pin that the self-test blinks. It needs `part`.")
    supply: Literal["ldo", "smps"] | None = Field(None, description="What feeds the core of an STM32H7.")
    run_ma: float | None = Field(None, gt=0, description="Its current in mA while it runs at `mhz`.")
    stop_ua: float | None = Field(None, ge=0, description="Its current in µA in a stop mode that keeps RAM.")

    @model_validator(mode="after")
    def _memories_can_be(self) -> Self:
        if (self.block_kib or 0) > self.ram_kib:
            raise ValueError("block_kib is a part of ram_kib, so it cannot be larger")
        ram_end = self.ram_address + (self.block_kib or self.ram_kib) * KIB
        flash_end = self.flash_address + self.flash_kib * KIB
        spans = (
            f"RAM is {self.ram_address:#x} to {ram_end:#x}, flash {self.flash_address:#x} to {flash_end:#x}"
        )
        if self.ram_address < flash_end and self.flash_address < ram_end:
            raise ValueError(f"its RAM overlaps its flash: {spans}")
        if max(ram_end, flash_end) > _CORE_REGISTERS:
            raise ValueError(
                f"its memory must end by {_CORE_REGISTERS:#x}, where the core's registers are: {spans}"
            )
        return self

    @model_validator(mode="after")
    def _chip_has_its_ports(self) -> Self:
        series = series_of(self.part)
        if (self.serial or self.led) and not series:
            known = ", ".join(f"STM32{start}" for start in SERIES)
            raise ValueError(
                f"serial and led need a part whose registers we know, one that starts with {known}"
            )
        if series and self.serial and self.serial.uart not in series.uarts:
            raise ValueError(f"on the {self.part}, serial.uart is one of {', '.join(sorted(series.uarts))}")
        if self.serial and self.serial.tx == self.led:
            raise ValueError(f"{self.led} cannot be both serial.tx and led")
        if self.supply and not (series and series.needs_supply and self.core in ("m4", "m7")):
            raise ValueError("supply is for a part of the STM32H7 series, such as STM32H743ZI")
        return self


class TargetCamera(Section):
    size: tuple[FrameSide, FrameSide] = Field(description="Its frames' height and width.")
    format: Literal["rgb565_le", "rgb565_be", "rgb888", "bgr888", "yuyv", "uyvy", "gray8"] = Field(
        description="Its pixels' bytes."
    )
    feed: Literal["frame", "rows"] = Field("frame", description="What RAM holds: a whole frame, or two rows.")

    @model_validator(mode="after")
    def _pairs_are_whole(self) -> Self:
        if self.format in ("yuyv", "uyvy") and self.size[1] % 2:
            raise ValueError(f"in {self.format} two pixels share their colour, so the width must be even")
        return self


class Reserve(Section):
    flash_kib: float | None = Field(None, ge=0, description="Flash for your application. Unset: a quarter.")
    ram_kib: float | None = Field(None, ge=0, description="RAM for your application. Unset: a quarter.")


class Target(Section):
    board: str | OwnBoard | None = Field(None, description="A name from `tinykiln boards`, or your own.")
    camera: TargetCamera | None = Field(None, description="Counted in the fit, the time and the test score.")
    reserve: Reserve = Reserve()
    max_ms: float = Field(400, gt=0, description="The longest estimated inference that `auto` may choose.")
    compiler: Literal["zig", "gcc"] = Field("zig", description="What builds the firmware.")
    self_test: Literal["made_up", "data"] = Field(
        "made_up", description="The samples that the firmware holds. `data` takes them from your test split."
    )

    @field_validator("board")
    @classmethod
    def _known_board(cls, board: str | OwnBoard | None) -> str | OwnBoard | None:
        try:
            return find_board(board).name if isinstance(board, str) else board
        except Error as error:
            raise ValueError(str(error)) from None

    def named_board(self) -> Board | None:
        if isinstance(self.board, OwnBoard):
            figures = self.board.model_dump()
            figures["block_kib"] = self.board.block_kib or self.board.ram_kib
            figures["serial"] = self.board.serial and Serial(**figures["serial"])
            return Board(**figures)
        return find_board(self.board) if self.board else None

    def sensor(self) -> Sensor | None:
        return Sensor(**self.camera.model_dump()) if self.camera else None
