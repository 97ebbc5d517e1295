"""Chooses which runs of layers to fuse into chains: for the least RAM, and then for the least time.

Each run that could be a chain is sized from its shapes alone, in a step from the run one shorter. The
best way to cut the model into runs is then a shortest path, so the work grows only as the layers do.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Kernel
from stm32_export.codegen.lifetimes import last_uses, sources
from stm32_export.codegen.lowering import Program
from stm32_export.codegen.schedule import runs_by_rows, turn_cost, turn_rows

LONGEST_CHAIN = 24


@dataclass(frozen=True)
class _Run:
    layers: range
    ram_bytes: float
    """Of all that is in use while it runs. This and the cycles are estimates."""
    extra_cycles: float


def worth_saving(arena_bytes: float) -> float:
    """The least RAM that is worth the time and the flash of more fusion."""
    return max(0.02 * arena_bytes, 512)


class Fusion:
    """Every run of a program's layers that can be a step, listed by its last layer."""

    def __init__(self, program: Program) -> None:
        self._kernels = program.kernels
        self._sources = [sources(program, kernel) for kernel in self._kernels]
        self._last_use = last_uses(program)
        changes = [0] * (len(self._kernels) + 2)
        for made, tensor in enumerate((program.input, *(kernel.output for kernel in self._kernels))):
            changes[made] += tensor.arena_bytes
            changes[self._last_use[tensor] + 1] -= tensor.arena_bytes
        self._held_before = list(accumulate(changes))
        self._runs = [[self._alone(last), *self._chains(last)] for last in range(len(self._kernels))]

        peaks = [0.0]
        for runs in self._runs:
            peaks.append(min(max(peaks[run.layers.start], run.ram_bytes) for run in runs))
        self.peak_bytes = peaks[-1]
        """The least that any choice of runs needs at once."""

    def runs(self, comfortable_bytes: float = math.inf) -> list[range]:
        """The quickest way to stay near the least peak, and under `comfortable_bytes` wherever possible."""
        limit = self.peak_bytes + worth_saving(self.peak_bytes)
        costs, chosen = [(0.0, 0.0)], []

        def cost(run: _Run) -> tuple[float, float]:
            excess, cycles = costs[run.layers.start]
            if run.ram_bytes > limit:
                return math.inf, math.inf
            excess += len(run.layers) * max(0, run.ram_bytes - comfortable_bytes)
            return excess, cycles + run.extra_cycles

        for runs in self._runs:
            chosen.append(min(runs, key=cost))
            costs.append(cost(chosen[-1]))
        path, end = [], len(chosen)
        while end:
            path.append(chosen[end - 1].layers)
            end = path[-1].start
        return path[::-1]

    def _alone(self, index: int) -> _Run:
        kernel = self._kernels[index]
        added = kernel.output.arena_bytes + kernel.margins[0]
        for tensor, view in self._sources[index].items():
            if self._last_use[tensor] == index and kernel.lead is not None and view not in kernel.broadcast:
                added = min(added, max(0, kernel.lead, kernel.output.nbytes - tensor.nbytes))
        needed = self._held_before[index] + added + kernel.margins[1] + kernel.scratch_bytes
        return _Run(range(index, index + 1), needed, 0)

    def _chains(self, last: int) -> Iterator[_Run]:
        """The chains that end with this layer, each one layer longer than the one before."""
        result = self._kernels[last].output
        readers: dict[Tensor, list[tuple[Kernel, Tensor]]] = defaultdict(list)
        ahead: dict[Kernel, int] = {}  # by how many of its own rows each kernel leads the last one
        lasting = passing = scratch = 0  # windows that keep rows between turns, and others, which can share
        cycles, previous = 0.0, 0
        for index in range(last, max(-1, last - LONGEST_CHAIN), -1):
            kernel = self._kernels[index]
            if not runs_by_rows(kernel):
                return
            height, width = kernel.output.rows, kernel.output.row_pixels
            step, ahead[kernel], rows, kept = turn_rows(kernel), 0, 0, 0
            if index < last:
                own = readers.pop(kernel.output, [])
                if not own or self._last_use[kernel.output] > last or any(v.rows != height for _, v in own):
                    return
                ahead[kernel], rows, kept = _window(kernel, [reader for reader, _ in own], ahead)
            size = rows * kernel.output.row_bytes
            lasting += size if kept else 0
            size = 0 if kept else size
            passing, previous = max(passing, size + previous), size
            scratch = max(scratch, kernel.scratch_bytes)
            turns, pixels = height / step, step * width + -(step * width) % kernel.tile_pixels
            moved_bytes = kept * kernel.output.row_bytes * height / max(1, rows - kept)
            cycles += turn_cost(kernel, True, turns, turns * pixels, moved_bytes).cycles
            for tensor, view in self._sources[index].items():
                readers[tensor].append((kernel, view))
            if index < last:
                freed = max((tensor.size for tensor in readers if self._last_use[tensor] <= last), default=0)
                added = min(result.size, max(0, result.size - freed) + result.row_bytes)
                needed = self._held_before[index] + added + lasting + passing + scratch
                yield _Run(range(index, last + 1), needed, max(1, cycles))


def _window(maker: Kernel, readers: list[Kernel], ahead: dict[Kernel, int]) -> tuple[int, int, int]:
    """How far ahead the maker runs, the rows of its window, and how many of those outlast a turn."""
    tops, bottoms, strides = [], [], []
    for reader in readers:
        assert reader.reach
        stride, rows = reader.reach.stride, turn_rows(reader)
        tops.append(ahead[reader] * stride - reader.reach.above)
        bottoms.append((ahead[reader] + rows - 1) * stride + reader.reach.below)
        strides.append(rows * stride)
    step, span = turn_rows(maker), max(bottoms) - min(tops) + 1
    surplus = step - math.gcd(step, *strides)  # when its turns are out of step with theirs
    rows = min(span + surplus, maker.output.rows + 1)
    return max(bottoms) - max(strides) + 1, rows, max(0, rows - max(step, *strides))
