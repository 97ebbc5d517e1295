"""Row-by-row fusion: the layers of a chain take turns, so each inner tensor needs a window of a few rows.

The last layer asks for the rows that it needs next, and so on back to the first. A window fills up
from its start. When it is full, the rows that are still wanted move back to the start.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.lifetimes import sources
from stm32_export.codegen.lowering import Program
from stm32_export.cores import Core

MOST_WASTE = 0.04
"""The share of a turn's work that may go on a tile that its rows do not fill."""
LEAST_TURN_BYTES = 128
"""Of output. A shorter turn would cost more to start, and to list, than to run."""


@dataclass(frozen=True)
class Turn:
    """A kernel makes its output rows from `first` up to `end`."""

    kernel: Kernel
    first: int
    end: int
    dropped: int = 0
    """Rows that leave its window beforehand."""
    moved: int = 0
    """Rows that stay, and so are copied to the window's start."""


@dataclass(frozen=True)
class RowWindow:
    """What a chain keeps of an inner tensor."""

    row_bytes: int
    rows: int
    top: int
    """The first row that it holds at the start: negative if a reader puts padding above the tensor."""

    @property
    def nbytes(self) -> int:
        return self.rows * self.row_bytes


def runs_by_rows(kernel: Kernel) -> bool:
    """Whether it can, with the rows of its inputs and of its output running the same way."""
    result = kernel.output
    if kernel.reach is None or not 1 < result.rows == kernel.height:
        return False
    return all(len(t.shape) == 4 and (t.shape[1] == 1) == (result.shape[1] == 1) for t in kernel.inputs)


def turn_rows(kernel: Kernel) -> int:
    """The fewest rows that the kernel makes at nearly its full speed."""
    height, width = kernel.output.rows, kernel.output.row_pixels
    rows = math.ceil(LEAST_TURN_BYTES / kernel.output.row_bytes)
    while -(rows * width) % kernel.tile_pixels > MOST_WASTE * rows * width:
        rows += 1
    return min(rows, height)


def turn_cost(kernel: Kernel, dsp: bool, turns: float, pixels: float, moved_bytes: float) -> Cost:
    """What it adds to a kernel's cost to take turns, which compute so many pixels in whole tiles."""
    whole, needed = kernel.dsp if dsp else kernel.portable, kernel.output.rows * kernel.output.row_pixels
    waste = pixels / (needed + -needed % kernel.tile_pixels) - 1
    return Cost(
        instructions=waste * whole.instructions + 55 * turns + (0.6 if dsp else 0.75) * moved_bytes,
        code_bytes=3 * turns + 110,
        modelled_cycles=waste * whole.cycles + 100 * turns + 0.7 * moved_bytes,
    )


def _helium_turn_cost(kernel: Kernel, pixels: list[int], moved_bytes: int) -> Cost:
    """As `turn_cost`, for turns of so many pixels each. What works in tiles of three there works in pairs."""
    whole = kernel.with_helium.dsp
    waste = sum(count % 2 for count in pixels) / sum(pixels) if kernel.tile_pixels > 1 else 0
    return Cost(
        instructions=waste * whole.instructions + 55 * len(pixels) + 3 * moved_bytes / 16,
        code_bytes=3 * len(pixels) + 90,
        modelled_cycles=waste * whole.cycles + 110 * len(pixels) + moved_bytes / 4,
    )


class Chain:
    """Kernels of which each but the last is read by later ones of them alone."""

    def __init__(self, kernels: Sequence[Kernel], program: Program) -> None:
        self.kernels, self.last = tuple(kernels), kernels[-1]
        self._makers = {kernel.output: kernel for kernel in kernels[:-1]}
        self._sources = {kernel: sources(program, kernel) for kernel in kernels}
        self._readers: dict[Tensor, list[tuple[Kernel, Tensor]]] = defaultdict(list)
        for kernel in kernels:
            for storage, view in self._sources[kernel].items():
                self._readers[storage].append((kernel, view))
        self._step = {kernel: turn_rows(kernel) for kernel in kernels}
        self._done = dict.fromkeys(kernels, 0)

        self.leads = {tensor: -tensor.size for tensor in self._readers if tensor not in self._makers}
        """How far below each of its whole inputs its output must start, if it is to overlap that one."""
        self.together: set[frozenset[Tensor | Kernel]] = set()
        """Sets of windows and scratches that are in use at once. A kernel stands for its scratch."""
        self._needs: list[tuple[Turn, int, int]] = []
        """Each turn, and the rows from and up to which its window must then reach."""
        self._advance(self.last, self.last.output.rows)

    def _advance(self, kernel: Kernel, end: int) -> None:
        """Gives the kernel turns until it has made the rows before `end`."""
        height, width = kernel.output.rows, kernel.output.row_pixels
        while (first := self._done[kernel]) < end:
            stop = first + self._step[kernel]
            if (height - stop) * width < kernel.tile_pixels:
                stop = height
            for tensor, view in self._sources[kernel].items():
                if maker := self._makers.get(tensor):
                    assert kernel.reach
                    self._advance(maker, kernel.reach.rows(first, stop, view.rows).stop)
                    if stop == height and kernel.margins[1]:  # a turn of no rows, to make room for padding
                        rows = view.rows
                        self._record(Turn(maker, rows, rows), rows + kernel.margins[1] // view.row_bytes)
            self._record(Turn(kernel, first, stop), stop)
            self._done[kernel] = stop

    def _record(self, turn: Turn, bottom: int) -> None:
        kernel = turn.kernel
        held = (tensor for tensor, maker in self._makers.items() if self._top(tensor) < self._done[maker])
        self.together.add(frozenset((kernel, kernel.output, *self._sources[kernel], *held)))
        if kernel is not self.last:
            self._needs.append((turn, min(self._top(kernel.output), turn.first), bottom))
            return
        self._needs.append((turn, 0, bottom))
        written = turn.end * kernel.output.row_bytes
        for tensor in self.leads:
            for reader, view in self._readers[tensor]:
                if reader is not kernel and (row := self._wanted(reader, view)) < view.rows:
                    self.leads[tensor] = max(self.leads[tensor], written - row * view.row_bytes)

    def _wanted(self, reader: Kernel, view: Tensor) -> int:
        """The first row that the reader will still use, or the tensor's height if there is none."""
        first = self._done[reader]
        if first == reader.height:
            return view.rows
        assert reader.reach
        above = 0 if first else reader.margins[0] // view.row_bytes
        return reader.reach.rows(first, first + 1, view.rows).start - above

    def _top(self, tensor: Tensor) -> int:
        return min(self._wanted(reader, view) for reader, view in self._readers[tensor])

    @cached_property
    def windows(self) -> dict[Kernel, RowWindow]:
        """For each kernel but the last, that of its output."""
        windows: dict[Kernel, RowWindow] = {}
        for turn, top, bottom in self._needs:
            window = windows.get(turn.kernel) or RowWindow(turn.kernel.output.row_bytes, 0, top)
            windows[turn.kernel] = replace(window, rows=max(window.rows, bottom - top))
        return {kernel: windows[kernel] for kernel in self.kernels[:-1]}

    @cached_property
    def turns(self) -> list[Turn]:
        return list(self._turns())

    def _turns(self) -> Iterator[Turn]:
        tops = {kernel: window.top for kernel, window in self.windows.items()}
        for turn, top, bottom in self._needs:
            kernel = turn.kernel
            if kernel is not self.last and bottom - tops[kernel] > self.windows[kernel].rows:
                yield replace(turn, dropped=top - tops[kernel], moved=turn.first - top)
                tops[kernel] = top
            elif turn.first < turn.end:
                yield turn

    def cost(self, kernel: Kernel, core: Core) -> Cost:
        """What taking turns adds to the cost of one of its kernels."""
        turns = [turn for turn in self.turns if turn.kernel is kernel]
        counts = [(turn.end - turn.first) * kernel.output.row_pixels for turn in turns]
        moved_bytes = sum(turn.moved for turn in turns) * kernel.output.row_bytes
        if core.has_helium and kernel.helium:
            return _helium_turn_cost(kernel, counts, moved_bytes)
        pixels = sum(count + -count % kernel.tile_pixels for count in counts)
        return turn_cost(kernel, core.has_dsp, len(turns), pixels, moved_bytes)
