"""What a model keeps from one step to the next, in a buffer of the caller's."""

from dataclasses import dataclass

import numpy as np

RING_HEADER_BYTES = 4


@dataclass(frozen=True, eq=False)
class StatePart:
    """A stretch of the state. It starts at a whole word."""

    initial: np.ndarray
    """Its bytes after a reset, as int8."""

    @property
    def runs(self) -> tuple[np.ndarray, ...]:
        """All that a reset writes, from its start."""
        return (self.initial,)

    @property
    def flash_bytes(self) -> int:
        """An estimate for its reset, which copies a run unless that is all one value."""
        return sum(48 + run.size * bool(run.min() < run.max()) for run in self.runs)


@dataclass(frozen=True, eq=False)
class Ring(StatePart):
    """Slots of which each step replaces the oldest, as kernels/ring.h has them. A plain variable has one."""

    slot_bytes: int
    mirrored: bool = False

    @property
    def nbytes(self) -> int:
        """Without its header and its mirror."""
        return self.initial.size

    @property
    def runs(self) -> tuple[np.ndarray, ...]:
        header, mirror = np.zeros(RING_HEADER_BYTES, np.int8), self.initial[: -self.slot_bytes]
        return header, np.concatenate([self.initial, mirror]) if self.mirrored else self.initial


@dataclass(frozen=True)
class Place:
    """Where in the state a tensor lies. A kernel is given its store, unless it is `unbroken`."""

    store: StatePart
    start: int = 0
    """In a ring, the distance from the oldest byte."""
    pitch: int = 0
    """From one row to the next, for a kernel that follows them round a ring."""
    unbroken: bool = False
    """Whether any kernel can read it like a tensor of the arena, which takes a mirrored ring."""

    @property
    def ring(self) -> Ring:
        assert isinstance(self.store, Ring)
        return self.store
