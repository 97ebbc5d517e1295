"""The order of work: layer after layer, except that a residual block may advance a few rows at a time.

Run whole, such a block holds its input and its branch at once. Interleaved, each of its tensors needs
only a few rows at any moment, and they slide through the same memory one behind the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stm32_export.codegen.graph import Tensor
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
    """Each run of row-by-row kernels that forks from one tensor and joins again at its last."""
    blocks = []
    for last, join in enumerate(kernels):
        if len(join.inputs) < 2 or not _by_rows(join):
            continue
        for first in reversed(range(last)):
            run = kernels[first : last + 1]
            if len(run[0].inputs) > 1 or not _by_rows(run[0]) or run[0].height != join.height:
                break
            sources = {tensor for kernel in run for tensor in kernel.inputs}
            if len(sources - {kernel.output for kernel in run}) == 1:
                blocks += _band(run)
                break
    return blocks


def _by_rows(kernel: Kernel) -> bool:
    shapes = [tensor.shape for tensor in (*kernel.inputs, kernel.output)]
    return kernel.reach is not None and kernel.height != 1 and all(len(shape) == 4 for shape in shapes)


def _band(run: Sequence[Kernel]) -> list[Band]:
    """The run as a band, unless a stride inside it would put its kernels out of step."""
    lags: dict[Tensor, int] = {}
    lag = 0
    for kernel in run:
        assert kernel.reach
        for tensor in lags.keys() & kernel.inputs:
            if kernel.reach.stride != 1:
                return []
            lag = max(lag, lags[tensor] + kernel.reach.below)
        lags[kernel.output] = lag
    width = run[-1].output.shape[2]
    whole_tiles = width % 3 == 0 or width >= 24  # or nearly; three rows always are
    return [Band(tuple(run), tuple(lags.values()), 1 if whole_tiles else 3)]


def schedule(kernels: Sequence[Kernel], blocks: Sequence[Band]) -> list[Band]:
    banded = {kernel: block for block in blocks for kernel in block.kernels}
    bands = (banded.get(kernel) or Band.alone(kernel) for kernel in kernels)
    return [band for kernel, band in zip(kernels, bands, strict=True) if band.kernels[0] is kernel]
