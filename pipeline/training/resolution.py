"""Each epoch's image size and augmentation strength."""

from dataclasses import dataclass

from pipeline.config.augment import Resolution

_SCALES = (5 / 8, 3 / 4)
_LEAST_SIDE = 16


@dataclass(frozen=True)
class Epoch:
    height: int
    width: int
    strength: float

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width


def scheduled_epochs(
    count: int, deployed: tuple[int, int], resolution: Resolution, start_strength: float
) -> list[Epoch]:
    """The last epoch is always at the deployed size and full strength."""
    sizes = resolution.sizes or [*(_scaled(deployed, scale) for scale in _SCALES), deployed]
    smaller = [size for size in sizes if size != deployed] or [deployed]
    ramp = min(round(count * resolution.full_size_from), count - 1)

    def size_of(epoch: int) -> tuple[int, int]:
        if resolution.mode == "periodic" and epoch < count - 1:
            return sizes[epoch // resolution.period % len(sizes)]
        if resolution.mode == "progressive" and epoch < ramp:
            return smaller[epoch * len(smaller) // ramp]
        return deployed

    def strength_of(epoch: int) -> float:
        return start_strength + (1 - start_strength) * epoch / ramp if epoch < ramp else 1.0

    return [Epoch(*size_of(epoch), strength_of(epoch)) for epoch in range(count)]


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    # A stride pads an odd side differently from an even one, so keep to multiples of 4.
    height, width = (min(side, max(_LEAST_SIDE, 4 * round(side * scale / 4))) for side in size)
    return height, width
