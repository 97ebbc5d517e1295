"""Places every tensor and scratch buffer in one arena.

Walking the schedule gives, for two buffers that are in use together, how far apart they must start if
the one is below and if the other is. That is less than a buffer's size wherever the lower one is
written only as the upper one is used up. A search then packs them into the smallest arena it can.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.lowering import Program
from stm32_export.codegen.schedule import Band, residual_blocks, schedule

Buffer = Tensor | Kernel
"""A kernel stands for its scratch."""
Span = tuple[int, int]
WORD = 4
ARENA_ALIGNMENT = 16
BEAM = 24
"""Partial layouts that the search keeps."""


@dataclass(frozen=True)
class MemoryPlan:
    bands: list[Band]
    offsets: dict[Buffer, int]
    arena_bytes: int


def plan_memory(program: Program) -> MemoryPlan:
    """Interleaving costs a little time, so only the blocks that would set the peak are interleaved."""
    blocks = residual_blocks(program.kernels)
    needs = _Needs(program, blocks)
    size = needs.least_size()
    enough = _round_up(int(size * 1.02), ARENA_ALIGNMENT)
    for block in reversed(blocks):
        fewer = [other for other in blocks if other is not block]
        simpler = _Needs(program, fewer)
        if simpler.place(enough) is not None:
            blocks, needs, size = fewer, simpler, enough
    if size == enough:
        size = needs.least_size(at_most=enough)
    offsets = needs.place(size)
    assert offsets is not None
    return MemoryPlan(needs.bands, offsets, size)


def _round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


class _Needs:
    """What a schedule asks of the layout."""

    def __init__(self, program: Program, interleaved: list[Band]) -> None:
        self.program = program
        self.bands = schedule(program.kernels, interleaved)
        self.extents: dict[Buffer, Span] = {program.input: (0, _round_up(program.input.size, WORD))}
        """The bytes around each buffer's offset that are ever touched, in order of first use."""
        self.gaps: dict[Buffer, dict[Buffer, int]] = defaultdict(dict)
        """gaps[a][b]: with a below b, the least distance from a's offset to b's."""
        self._written = {program.input: program.input.size}
        self._wanted: dict[Tensor, dict[Kernel | None, int]] = defaultdict(dict)
        """For each tensor, the first byte that each of its unfinished readers will still read."""
        self._wanted[program.storage(program.output)][None] = 0
        for kernel in program.kernels:
            for tensor in self._sources(kernel):
                self._wanted[tensor][kernel] = 0
        for band in self.bands:
            for kernel, first, end in band.calls():
                self._call(kernel, first, end)

    def _sources(self, kernel: Kernel) -> set[Tensor]:
        return {self.program.storage(tensor) for tensor in kernel.inputs if tensor.data is None}

    def _call(self, kernel: Kernel, first: int, end: int) -> None:
        height, sources = kernel.height or 1, self._sources(kernel)
        self._written[kernel.output] = kernel.output.size * end // height
        live: dict[Buffer, Span] = {
            tensor: (min(self._wanted[tensor].values(), default=0), written)
            for tensor, written in self._written.items()
            if self._wanted[tensor] or tensor is kernel.output
        }
        overlappable = sources - set(map(self.program.storage, kernel.broadcast))
        if kernel.scratch_bytes:
            live[kernel] = (0, kernel.scratch_bytes)
        before, after = kernel.margins
        for tensor in sources:
            low, high = live[tensor]
            live[tensor] = (-before if first == 0 else low, high + after * (end == height))

        for buffer, (low, high) in live.items():
            lowest, highest = self.extents.get(buffer, (0, 0))
            self.extents[buffer] = (min(low, lowest), max(_round_up(high, WORD), highest))
        for lower, upper in permutations(live, 2):
            gap = live[lower][1] - live[upper][0]
            lead = kernel.lead if lower is kernel.output else kernel.scratch_lead if lower is kernel else None
            if lead is not None and isinstance(upper, Tensor) and upper in overlappable:
                others = (byte for reader, byte in self._wanted[upper].items() if reader is not kernel)
                gap = max([lead, *(live[lower][1] - byte for byte in others)])
            self.gaps[lower][upper] = max(_round_up(gap, WORD), self.gaps[lower].get(upper, gap))

        for tensor in sources:
            if end == height:
                del self._wanted[tensor][kernel]
            elif kernel.reach:
                row = max(0, end * kernel.reach.stride - kernel.reach.above)
                self._wanted[tensor][kernel] = row * tensor.size // kernel.inputs[0].shape[1]

    def least_size(self, at_most: int | None = None) -> int:
        """By bisection, from the largest buffer to a size that is known to work."""
        largest = _round_up(max(high - low for low, high in self.extents.values()), ARENA_ALIGNMENT)
        too_small, size = largest - ARENA_ALIGNMENT, at_most or largest
        while self.place(size) is None:
            too_small, size = size, 2 * size
        while size - too_small > ARENA_ALIGNMENT:
            middle = _round_up((size + too_small) // 2, ARENA_ALIGNMENT)
            too_small, size = (middle, size) if self.place(middle) is None else (too_small, middle)
        return size

    def place(self, size: int) -> dict[Buffer, int] | None:
        """Offsets within `size` bytes, by a beam search in order of first use."""
        order = {buffer: index for index, buffer in enumerate(self.extents)}
        last_met = {a: max((order[b] for b in self.gaps[a]), default=0) for a in order}
        layouts: list[dict[Buffer, int]] = [{}]
        pending: list[Buffer] = []
        for buffer, index in order.items():
            pending = [other for other in (*pending, buffer) if last_met[other] > index]
            distinct: dict[tuple[int, ...], dict[Buffer, int]] = {}
            for layout in layouts:
                for offset in self._positions(buffer, layout, size):
                    key = tuple(layout.get(other, offset) for other in pending)
                    if key not in distinct:
                        distinct[key] = layout | {buffer: offset}
            # Outputs slide downwards, so keep the layouts that leave most room below, and above.
            ranked = sorted(distinct, key=sum, reverse=True)
            kept = ranked if len(ranked) <= BEAM else ranked[: BEAM // 2] + ranked[-BEAM // 2 :]
            if not kept:
                return None
            layouts = [distinct[key] for key in kept]
        return layouts[0]

    def _positions(self, buffer: Buffer, layout: dict[Buffer, int], size: int) -> Iterator[int]:
        """Both ends of every stretch where the buffer may start."""
        low, high = self.extents[buffer]
        bottom, top = _round_up(-low, WORD), size - high
        barred = [
            (layout[other] - gap, layout[other] + self.gaps[other][buffer])
            for other, gap in self.gaps[buffer].items()
            if other in layout
        ]
        for offset in sorted({bottom, top, *(end for span in barred for end in span)}):
            if bottom <= offset <= top and not any(start < offset < stop for start, stop in barred):
                yield offset
