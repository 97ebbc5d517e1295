"""Finds offsets for buffers in as few bytes as it can, given how far apart each two must be."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, Generic, TypeVar

Buffer = TypeVar("Buffer", bound=Hashable)
WORD = 4
BEAM = 24
"""Partial layouts that the search keeps."""


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


class Packing(Generic[Buffer]):
    """Buffers start at whole words. They are placed in the order in which they were added."""

    def __init__(self) -> None:
        self._extents: dict[Buffer, tuple[int, int]] = {}
        self._gaps: dict[Buffer, dict[Buffer, int]] = defaultdict(dict)

    def add(self, buffer: Buffer, end: int, before: int = 0) -> None:
        """Bytes from `before` below the buffer's offset up to `end` above it are used at some time."""
        least, most = self._extents.get(buffer, (0, 0))
        self._extents[buffer] = (max(least, round_up(before, WORD)), max(most, round_up(end, WORD)))

    def separate(self, lower: Buffer, upper: Buffer, gap: int) -> None:
        """If `lower` is the lower one, `upper` starts at least `gap` after it. Give the other order too."""
        self._gaps[lower][upper] = max(round_up(gap, WORD), self._gaps[lower].get(upper, gap))

    def solve(self, multiple: int) -> tuple[dict[Buffer, int], int]:
        """The offsets and their size, by bisection between the largest buffer and a size that works."""
        size = round_up(max(map(sum, self._extents.values()), default=0), multiple)
        too_small = size - multiple
        while (offsets := self._place(size)) is None:
            too_small, size = size, round_up(size * 5 // 4 + 1, multiple)
        while size - too_small > multiple:
            middle = round_up((size + too_small) // 2, multiple)
            if (tighter := self._place(middle)) is None:
                too_small = middle
            else:
                offsets, size = tighter, middle
        return offsets, size

    def _place(self, size: int) -> dict[Buffer, int] | None:
        """A beam search. Layouts are told apart only by the buffers that later ones have to avoid."""
        order = {buffer: index for index, buffer in enumerate(self._extents)}
        last_met = {a: max((order[b] for b in self._gaps[a]), default=0) for a in order}
        pending: list[Buffer] = []
        layouts: dict[tuple[int, ...], Any] = {(): None}  # their offsets, and a linked list of all offsets
        for buffer, index in order.items():
            before, end = self._extents[buffer]
            gaps = self._gaps[buffer]
            near = [(i, gaps[b], self._gaps[b][buffer]) for i, b in enumerate(pending) if b in gaps]
            pending.append(buffer)
            staying = [i for i, other in enumerate(pending) if last_met[other] > index]
            pending = [pending[i] for i in staying]
            grown: dict[tuple[int, ...], Any] = {}
            for known, earlier in layouts.items():
                barred = sorted([(known[i] - below, known[i] + above) for i, below, above in near])
                for offset in _ends_of_free_stretches(before, size - end, barred):
                    placed = (*known, offset)
                    grown.setdefault(tuple([placed[i] for i in staying]), (offset, earlier))
            if not grown:
                return None
            # Outputs slide downwards, so keep the layouts that leave most room below, and above.
            ranked = sorted(grown, key=sum, reverse=True)
            del ranked[BEAM // 2 : -BEAM // 2]
            layouts = {key: grown[key] for key in ranked}
        offsets, links = {}, next(iter(layouts.values()))
        for buffer in reversed(order):
            offsets[buffer], links = links
        return offsets


def _ends_of_free_stretches(low: int, high: int, barred: list[tuple[int, int]]) -> Iterator[int]:
    """Between `low` and `high`, outside the sorted open intervals."""
    for start, stop in barred:
        if low <= min(start, high):
            yield low
            yield min(start, high)
        low = max(low, stop)
    if low <= high:
        yield low
        yield high
