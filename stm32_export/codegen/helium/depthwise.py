"""Depthwise layers: eight channels of two neighbouring outputs at a time. Taps in the padding are skipped."""

import math
from collections import deque
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from stm32_export.codegen.helium.scales import Scaling, lane_constants, narrowing_instructions, words
from stm32_export.codegen.kernel import Cost, Helium, Routine
from stm32_export.codegen.requantization import Filters
from stm32_export.codegen.window import Axis, Window

LANES = 8
NEAR = 127
"""The farthest that a vector load or store reaches from its register, in bytes."""
MOST_TAPS, MOST_CODE_BYTES = 64, 4000
"""A longer row, or one with many outputs that reach into the padding, would take too much flash."""


@dataclass(frozen=True)
class Product:
    """A column times the weights of a tap, for one of the outputs. The rest are vector registers."""

    output: int
    tap: int
    weights: int
    loads_weights: bool
    even: int
    odd: int


@dataclass(frozen=True)
class VectorTap:
    register: int
    advance: int
    """Bytes to the next column that is read, or from the last back to the first."""
    products: tuple[Product, ...]


@dataclass(frozen=True)
class VectorBlock:
    outputs: int
    columns: tuple[VectorTap, ...]
    advance: int
    """Bytes from its first column to the next block's."""

    @property
    def taps(self) -> list[int]:
        """Those of a row that it reads, in the order in which their weights are loaded."""
        return [
            product.tap for column in self.columns for product in column.products if product.loads_weights
        ]


def blocks_of(x: Axis, channels: int) -> tuple[int, list[tuple[VectorBlock, int]]]:
    """Where the first column lies; and each block from left to right, with how many times it comes."""
    # The second output needs a tap's weights a stride after the first, and two taps' can wait in registers.
    size = 2 if x.stride <= 2 * x.dilation else 1
    row = []
    for first in range(0, x.output, size):
        uses: dict[int, list[tuple[int, int]]] = {}
        for output in reversed(range(min(size, x.output - first))):
            for tap in range(x.taps):
                if 0 <= (at := (first + output) * x.stride - x.pad + tap * x.dilation) < x.input:
                    uses.setdefault(at * channels, []).append((output, tap))
        row.append((min(size, x.output - first), dict(sorted(uses.items()))))
    starts = [min(uses) for _, uses in row]
    ends = [*starts[1:], starts[-1] + size * x.stride * channels]
    blocks = (
        VectorBlock(outputs, _columns(uses), end - start)
        for (outputs, uses), start, end in zip(row, starts, ends, strict=True)
    )
    return starts[0], [(block, len(list(same))) for block, same in groupby(blocks)]


def _columns(uses: dict[int, list[tuple[int, int]]]) -> tuple[VectorTap, ...]:
    """Gives out the four registers that hold no sum. A product's odd half replaces a spent operand."""
    free, held = deque(range(4, 8)), dict[int, int]()
    taps_to_come = [tap for column in uses.values() for _, tap in column]
    places, columns = list(uses), []
    for place, following in zip(places, [*places[1:], places[0]], strict=True):
        register, products = free.popleft(), []
        for output, tap in uses[place]:
            if loads := tap not in held:
                held[tap] = free.popleft()
            taps_to_come.remove(tap)
            weights, even = held[tap], free.popleft()
            done = [register] * ((output, tap) == uses[place][-1])
            done += [] if tap in taps_to_come else [held.pop(tap)]
            products.append(Product(output, tap, weights, loads, even, odd=done[0]))
            free.extend([*done[1:], even, done[0]])
        columns.append(VectorTap(register, following - place, tuple(products)))
    return tuple(columns)


def depthwise(window: Window, filters: Filters, padding: int) -> Helium | None:
    """None for the shapes that it does not suit."""
    x, y, count = window.x, window.y, window.in_channels
    if count < LANES or x.taps > MOST_TAPS or min(x.taps_inside.min(), y.taps_inside.min()) == 0:
        return None
    centre = padding if window.is_padded else 0  # taken from each input, so that padding adds nothing
    filters = replace(filters, bias=filters.bias + centre * filters.weights.sum(axis=1))
    scaling, (start, blocks) = Scaling.of(filters), blocks_of(x, count)
    code_bytes = sum(4 * sum(_instructions(block, centre, scaling)) + 40 for block, _ in blocks) + 60
    if code_bytes > MOST_CODE_BYTES:
        return None

    firsts = np.minimum(np.arange(0, count, LANES), count - LANES)  # the last group may step back
    channels = firsts[:, None] + np.arange(LANES)
    constants = [lane_constants(filters, channels[:, half::2]) for half in (0, 1)]
    records = words(*constants, filters.weights[channels].swapaxes(1, 2).astype(np.int8))
    parameters = {"x": x, "channels": count, "row_step": x.input * count * y.dilation, "start": start}
    parameters |= {"blocks": blocks, "centre": centre, "scaling": scaling, "record_bytes": records[0].nbytes}
    fields = {"window": window, "filters": records, "slide": Routine("helium_slide", parameters, code_bytes)}
    return Helium("helium_depthwise", fields, _cost(window, blocks, centre, scaling))


def _instructions(block: VectorBlock, centre: int, scaling: Scaling) -> tuple[int, int]:
    """For eight channels: those for each row of the filter, and the others."""
    products = [product for column in block.columns for product in column.products]
    far = sum(column.advance > NEAR for column in block.columns)
    loads = len(block.columns) * (1 + bool(centre)) + len(block.taps)
    finishing = 2 * scaling.instructions(block.outputs) - 2
    return 4 * len(products) + loads + far + 1, finishing + block.outputs * (
        narrowing_instructions(scaling.levels) - 1
    ) + 10


def _cost(window: Window, blocks: list[tuple[VectorBlock, int]], centre: int, scaling: Scaling) -> Cost:
    groups, rows = math.ceil(window.in_channels / LANES), int(window.y.taps_inside.sum())
    multiplying = others = 0
    for block, repeats in blocks:
        each_row, rest = _instructions(block, centre, scaling)
        multiplying += repeats * groups * rows * each_row
        others += repeats * window.y.output * (groups * rest + 8)
    calls = window.y.output
    return Cost(multiplying + others + 32 * calls, 170, 1.05 * multiplying + 1.3 * others + 80 * calls)
