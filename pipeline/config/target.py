"""The config's `target` section: the board, and what the application needs of it."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from pipeline.config.base import Section
from stm32_export.boards import Board, find_board
from stm32_export.errors import Error


class OwnBoard(Section):
    name: str = Field("custom board", description="What messages and the report call it.")
    part: str = Field("", description="The chip, such as STM32F446RE.")
    core: Literal["m0plus", "m4", "m7", "m33"] = Field(description="Its Cortex-M core.")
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

    @model_validator(mode="after")
    def _block_is_part_of_ram(self) -> Self:
        if (self.block_kib or 0) > self.ram_kib:
            raise ValueError("block_kib is a part of ram_kib, so it cannot be larger")
        return self


class Reserve(Section):
    flash_kib: float | None = Field(None, ge=0, description="Flash for your application. Unset: a quarter.")
    ram_kib: float | None = Field(None, ge=0, description="RAM for your application. Unset: a quarter.")


class Target(Section):
    board: str | OwnBoard | None = Field(None, description="A name from `tinykiln boards`, or your own.")
    reserve: Reserve = Reserve()
    max_ms: float = Field(400, gt=0, description="The longest estimated inference that `auto` may choose.")
    compiler: Literal["zig", "gcc"] = Field("zig", description="What builds the firmware.")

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
            return Board(**figures)
        return find_board(self.board) if self.board else None
