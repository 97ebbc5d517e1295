"""Whether a model fits a board, beside the application."""

from dataclasses import dataclass, replace
from typing import Protocol

from stm32_export.boards import BOARDS, KIB, Board
from stm32_export.chips import series_of
from stm32_export.errors import Error
from stm32_export.frontends.front_end import FrontEnd

SMALLEST_FIRST = sorted(BOARDS.values(), key=lambda board: (board.ram_kib, board.flash_kib))


class Reservation(Protocol):
    """What the application keeps for itself. None is a quarter."""

    @property
    def flash_kib(self) -> float | None: ...
    @property
    def ram_kib(self) -> float | None: ...


class Sizes(Protocol):
    """A model's needs, as planned or as linked."""

    @property
    def flash_bytes(self) -> int: ...
    @property
    def arena_bytes(self) -> int: ...
    @property
    def stack_bytes(self) -> int: ...


@dataclass(frozen=True)
class Room:
    """What a board leaves for a model."""

    board: Board
    reserve: Reservation | None = None

    @property
    def flash_bytes(self) -> int:
        return _left(self.board.flash_kib, self.reserve.flash_kib if self.reserve else None)

    @property
    def ram_bytes(self) -> int:
        """The application can use any RAM, but the model has to lie in one block."""
        left = _left(self.board.ram_kib, self.reserve.ram_kib if self.reserve else None)
        return min(left, self.board.block_kib * KIB)

    def holds(self, flash_bytes: int, ram_bytes: int) -> bool:
        return flash_bytes <= self.flash_bytes and ram_bytes <= self.ram_bytes


@dataclass(frozen=True)
class Needs:
    """Of a model and its front end, on one core. The counts are estimates."""

    flash_bytes: int
    arena_bytes: int
    stack_bytes: int
    instructions: int = 0  # from one whole sample to its answer
    cycles: int = 0  # likewise
    hop_cycles: int = 0  # from one answer of a stream to the next


@dataclass(frozen=True)
class Fit:
    room: Room
    needs: Needs
    front_end: FrontEnd | None = None

    @property
    def flash_bytes(self) -> int:
        return self.needs.flash_bytes

    @property
    def ram_bytes(self) -> int:
        buffer_bytes = self.front_end.buffer_bytes if self.front_end else 0
        return self.needs.arena_bytes + self.needs.stack_bytes + buffer_bytes

    @property
    def ms(self) -> float:
        return self.room.board.milliseconds(self.needs.cycles)

    @property
    def ms_a_hop(self) -> float:
        return self.room.board.milliseconds(self.needs.hop_cycles)

    @property
    def keeps_up(self) -> bool:
        hop_ms = self.front_end.hop_ms if self.front_end else None
        return hop_ms is None or self.ms_a_hop <= hop_ms

    @property
    def fits(self) -> bool:
        return self.keeps_up and self.room.holds(self.flash_bytes, self.ram_bytes)

    @property
    def verdict(self) -> str:
        room, board = self.room, self.room.board
        if self.fits:
            lines = [
                f"The model fits the {board.name}: flash {kib(self.flash_bytes)} of {kib(room.flash_bytes)}, "
                f"RAM {kib(self.ram_bytes)} of {kib(room.ram_bytes)}, after the application's reserve."
            ]
        else:
            lines = [f"The model does not fit the {board.name}."]
        if self.flash_bytes > room.flash_bytes:
            lines.append(_excess("Flash", self.flash_bytes, room.flash_bytes, board.flash_kib))
        if self.ram_bytes > room.ram_bytes:
            in_block = room.ram_bytes == board.block_kib * KIB < board.ram_kib * KIB
            lines.append(_excess("RAM", self.ram_bytes, room.ram_bytes, board.ram_kib, in_block))
        if self.front_end and not self.keeps_up:
            lines.append(
                f"It is too slow: a stream gives it {self.front_end.hop_ms:g} ms for each answer, "
                f"and it takes about {self.ms_a_hop:.0f} ms."
            )
        if (series := series_of(board.part)) and series.note:
            lines.append(series.note)
        if self.front_end and self.front_end.note:
            lines.append(self.front_end.note)
        return "\n".join(lines)


def fit_of(model: Sizes, board: Board) -> Fit:
    return Fit(Room(board), Needs(model.flash_bytes, model.arena_bytes, model.stack_bytes))


def check_fit(model: Sizes, board: Board) -> Fit:
    """Refuses a model that does not fit, where there is no config whose settings could change that."""
    fit = fit_of(model, board)
    if not fit.fits:
        if larger := larger_boards(fit):
            raise Error(f"{fit.verdict}\nThe smallest board that holds it is the {larger[0].name}.")
        raise Error(f"{fit.verdict}\nNo board that we know holds it.")
    return fit


def larger_boards(fit: Fit) -> list[Board]:
    """The other boards that meet the same needs, the smallest first."""
    rooms = (Room(board, fit.room.reserve) for board in SMALLEST_FIRST if board != fit.room.board)
    return [room.board for room in rooms if replace(fit, room=room).fits]


def kib(size: int) -> str:
    return f"{size} bytes" if size < KIB else f"{size / KIB:.1f} KiB"


def _left(total_kib: int, reserve_kib: float | None) -> int:
    reserve = total_kib / 4 if reserve_kib is None else reserve_kib
    return max(0, int((total_kib - reserve) * KIB))


def _excess(memory: str, needed: int, available: int, total_kib: int, in_block: bool = False) -> str:
    limit = "is the largest block" if in_block else "is left after the application's reserve"
    return (
        f"{memory} is over by {kib(needed - available)}: it needs {kib(needed)}, "
        f"and of the board's {total_kib} KiB, {kib(available)} {limit}."
    )
