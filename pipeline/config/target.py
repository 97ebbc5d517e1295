"""The `target` section: the board, and what the application keeps of it."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from pipeline.config.base import Section
from stm32_export.boards import DEFAULT_BOARD, KIB, Board, find_board
from stm32_export.errors import Error
from stm32_export.fit import Room


class OwnBoard(Section):
    name: str = Field("custom board", min_length=1, description="What messages and the report call it.")
    core: Literal["m0plus", "m4", "m7", "m33"] = Field(description="Its Cortex-M core.")
    mhz: float = Field(gt=0, description="Its clock, for the estimate of time.")
    flash_kib: int = Field(gt=0, description="Its flash.")
    ram_kib: int = Field(gt=0, description="All its RAM.")
    block_kib: int | None = Field(None, gt=0, description="Its largest contiguous RAM. Unset: all of it.")
    ram_address: int = Field(0x2000_0000, ge=0, multiple_of=16, description="Where that block starts.")
    flash_address: int = Field(0x0800_0000, ge=0, multiple_of=128, description="Where it boots from.")

    @model_validator(mode="after")
    def _is_a_memory_map(self) -> Self:
        board = self.as_board()
        if board.block_kib > board.ram_kib:
            raise ValueError("block_kib is a part of ram_kib, so it cannot be larger")
        flash_end = board.flash_address + board.flash_kib * KIB
        ram_end = board.ram_address + board.block_kib * KIB
        overlap = board.flash_address < ram_end and board.ram_address < flash_end
        if overlap or max(flash_end, ram_end) >= 2**32:
            raise ValueError(
                "flash and RAM overlap or pass 4 GiB: check the addresses, and give sizes in KiB"
            )
        return self

    def as_board(self) -> Board:
        return Board(**self.model_dump() | {"part": self.name, "block_kib": self.block_kib or self.ram_kib})


class Reserve(Section):
    flash_kib: float | None = Field(None, ge=0, description="Flash for your application. Unset: a quarter.")
    ram_kib: float | None = Field(None, ge=0, description="RAM for your application. Unset: a quarter.")


class Target(Section):
    board: OwnBoard | str | None = Field(None, description="A board's name, or your own board.")
    reserve: Reserve = Reserve()
    compiler: Literal["zig", "gcc"] = Field("zig", description="What builds the firmware.")

    @field_validator("board", mode="wrap")
    @classmethod
    def _known_or_described(cls, value: object, _: object) -> OwnBoard | str | None:
        """In place of the union's own check, which reports a mistake once for each member."""
        if value is None:
            return None
        if isinstance(value, dict | OwnBoard):
            return OwnBoard.model_validate(value)
        try:
            return find_board(str(value)).name
        except Error as error:
            raise ValueError(str(error)) from None

    @property
    def room(self) -> Room:
        """What the board leaves for the model; with none named, what the default board does."""
        if isinstance(self.board, OwnBoard):
            board = self.board.as_board()
        else:
            board = find_board(self.board) if self.board else DEFAULT_BOARD
        return Room(board, self.reserve.flash_kib, self.reserve.ram_kib)
