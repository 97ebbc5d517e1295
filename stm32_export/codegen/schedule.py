"""The order of work: layer after layer, except that a residual block may advance a few rows at a time.

Run whole, such a block holds its input and its branch at once. Interleaved, each of its tensors needs
only a few rows at any moment, and they slide through the same memory one behind the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from stm32_export.codegen.kernel import Kernel


@dataclass(frozen=True)
class Band:
    """Kernels that take turns, `step` rows each, every one `lag` rows behind the first."""

    kernels: tuple[Kernel, ...]
    lags: tuple[int, ...]
    step: int

    @classmethod
    def alone(cls, kernel: Kernel) -> "Band":
        return cls((kernel,), (0,), kernel.height or 1)

    @property
    def height(self) -> int:
        return self.kernels[0].height or 1

    def calls(self) -> Iterator[tuple[Kernel, int, int]]:
        """Each kernel that runs, with its first output row and the row after its last."""
        for row in range(0, self.height + self.lags[-1], self.step):
            for kernel, lag in zip(self.kernels, self.lags, strict=True):
                first, end = max(0, row - lag), min(self.height, row + self.step - lag)
                if first < end:
                    yield kernel, first, end


def residual_blocks(kernels: Sequence[Kernel]) -> list[Band]:
    """Each chain of row-by-row kernels that ends by combining its result with its own input."""
    blocks = []
    for last, join in enumerate(kernels):
        if len(join.inputs) < 2:
            continue
        for first in reversed(range(last)):
            chain = kernels[first : last + 1]
            if len(chain[0].inputs) > 1 or not _in_step(chain):
                break
            if chain[0].inputs[0] in join.inputs:
                lags = accumulate((kernel.reach[1] for kernel in chain[1:] if kernel.reach), initial=0)
                width = join.output.shape[2]
                whole_tiles = width % 3 == 0 or width >= 24  # else three rows, which always are
                blocks.append(Band(tuple(chain), tuple(lags), 1 if whole_tiles else 3))
                break
    return blocks


def _in_step(chain: Sequence[Kernel]) -> bool:
    rows = all(k.reach and len(k.output.shape) == 4 and k.height == chain[-1].height != 1 for k in chain)
    return rows and all(before.output in after.inputs for before, after in pairwise(chain))


def schedule(kernels: Sequence[Kernel], blocks: Sequence[Band]) -> list[Band]:
    banded = {kernel: block for block in blocks for kernel in block.kernels}
    bands = (banded.get(kernel) or Band.alone(kernel) for kernel in kernels)
    return [band for kernel, band in zip(kernels, bands, strict=True) if band.kernels[0] is kernel]
