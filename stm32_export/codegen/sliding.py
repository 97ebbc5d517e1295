"""A model of a window of a signal, run on a stream so that each layer computes each of its steps once.

A layer that does not pad gives the same steps wherever the window lies. So it keeps the end of its input
from one hop to the next, and makes only the steps that are new. From the first layer that cannot, such as
a pooling over the whole window, the layers run whole.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from stm32_export.codegen.graph import Tensor
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.lowering import Program
from stm32_export.codegen.packing import WORD, round_up
from stm32_export.errors import Error


@dataclass(frozen=True)
class Tail:
    """The last rows of a tensor, which a stream keeps. In a signal each step is a row."""

    offset: int
    rows: int
    row_bytes: int
    new: int  # with each hop

    def last(self, rows: int) -> int:
        """The offset of so many rows at its end."""
        return self.offset + (self.rows - rows) * self.row_bytes

    @property
    def kept_bytes(self) -> int:
        return max(0, self.rows - self.new) * self.row_bytes


@dataclass(frozen=True)
class LayerHop:
    """What one layer does in a hop."""

    kernel: Kernel
    source: Tail
    reads: int  # rows
    makes: int

    @property
    def share(self) -> float:
        """Of the layer's work on a whole window."""
        tile = self.kernel.tile_pixels
        return round_up(self.makes, tile) / round_up(self.kernel.output.rows, tile)


@dataclass(frozen=True)
class Slide:
    hop: int  # rows of the model's input
    turns: tuple[LayerHop, ...]

    @property
    def state_bytes(self) -> int:
        return round_up(self.turns[-1].source.last(0), WORD)

    def cost(self, whole: Mapping[Kernel, Cost]) -> Cost:
        """Of a hop, from each layer's cost on a whole window. Its code is beside theirs."""
        total = Cost(0, 0)
        for turn in self.turns:
            own, copying = whole[turn.kernel], Cost(30 + 1.25 * turn.source.kept_bytes, 60)
            total += Cost(own.instructions * turn.share, own.code_bytes, own.cycles * turn.share) + copying
        return total


def plan_slide(program: Program, hop: int) -> Slide:
    turns: list[LayerHop] = []
    source, new, made, offset = program.input, hop, hop, 0
    for kernel in program.kernels:
        if tuple(map(program.storage, kernel.inputs)) != (source,) or any(kernel.margins):
            raise Error("Only a plain row of layers over time can keep its state in a stream.")
        reads, makes, new_after = source.rows, kernel.output.rows, kernel.output.rows
        if kernel.reach and new < source.rows and _slides(kernel, source, new):
            new_after = new // kernel.reach.stride
            makes = min(makes, max(new_after, kernel.tile_pixels))
            reads = (makes - 1) * kernel.reach.stride + kernel.reach.below + 1
        tail = Tail(offset, max(reads, made), source.row_bytes, new)
        turns.append(LayerHop(kernel, tail, reads, makes))
        source, new, made, offset = kernel.output, new_after, makes, round_up(tail.last(0), WORD)
    return Slide(hop, tuple(turns))


def _slides(kernel: Kernel, source: Tensor, new: int) -> bool:
    """Whether it reads every row and no padding, in strides that a hop is a multiple of."""
    reach = kernel.reach
    assert reach
    same_rows = kernel.inputs[0].rows == source.rows and kernel.height == kernel.output.rows
    last_read = (kernel.output.rows - 1) * reach.stride + reach.below
    return same_rows and not reach.above and last_read == source.rows - 1 and new % reach.stride == 0
