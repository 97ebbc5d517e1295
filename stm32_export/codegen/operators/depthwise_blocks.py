"""Cuts a row of a depthwise layer's outputs into blocks that fit the registers, for slide_taps.s.j2."""

import math
from dataclasses import dataclass
from itertools import groupby

from stm32_export.codegen.window import Axis

SHARED_REGISTERS = 10
"""For a row of weights and the sums. The other four hold two pointers and two values."""
MOST_SUMS, MOST_TAPS = 7, 10
LARGEST_OFFSET = 4095


@dataclass(frozen=True)
class Tap:
    """An input value, and the products that it completes: each an output and a word of weights."""

    offset: int | None
    """In bytes. None in the padding."""
    odd: bool
    pairs: tuple[tuple[int, int], ...]
    """With the value before it."""
    singles: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Piece:
    """As much of a filter's row as the registers hold."""

    words: int
    columns: tuple[Tap, ...]


@dataclass(frozen=True)
class Block:
    outputs: int
    pieces: tuple[Piece, ...]
    advance: int
    """Bytes from its first input to the next block's."""

    @property
    def loads(self) -> int:
        """For each row of the filter, as are the instructions."""
        return sum(column.offset is not None for piece in self.pieces for column in piece.columns)

    @property
    def instructions(self) -> int:
        columns = [column for piece in self.pieces for column in piece.columns]
        products = sum(bool(column.pairs) + len(column.pairs + column.singles) for column in columns)
        far = sum((column.offset or 0) > LARGEST_OFFSET for column in columns)
        return len(self.pieces) + len(columns) + products + far + 4


def blocks(x: Axis, channels: int) -> list[tuple[Block, int]]:
    """Each block from left to right, and how many times in a row it comes."""
    words = math.ceil(min(x.taps, MOST_TAPS) / 2)
    most = min(MOST_SUMS, SHARED_REGISTERS - words, LARGEST_OFFSET // channels + 1)
    size = math.ceil(x.output / math.ceil(x.output / most))
    row = (_block(x, channels, first, min(size, x.output - first)) for first in range(0, x.output, size))
    return [(block, len(list(same))) for block, same in groupby(row)]


def _block(x: Axis, channels: int, first: int, outputs: int) -> Block:
    left = first * x.stride - x.pad
    pieces = []
    for start in range(0, x.taps, MOST_TAPS):
        count = min(MOST_TAPS, x.taps - start)
        uses: dict[int, list[tuple[int, int]]] = {}
        for output in range(outputs):
            for tap in range(count):
                uses.setdefault(left + output * x.stride + (start + tap) * x.dilation, []).append(
                    (output, tap)
                )
        columns = tuple(
            Tap(
                offset=(at - max(0, left)) * channels if 0 <= at < x.input else None,
                odd=bool((at - left) // x.dilation % 2),
                pairs=tuple((output, tap // 2) for output, tap in uses[at] if tap % 2),
                singles=tuple(
                    (output, tap // 2) for output, tap in uses[at] if tap == count - 1 and count % 2
                ),
            )
            for at in sorted(uses, key=lambda at: ((at - left) % x.dilation, at))
        )
        pieces.append(Piece(math.ceil(count / 2), columns))
    return Block(outputs, tuple(pieces), (max(0, left + outputs * x.stride) - max(0, left)) * channels)
