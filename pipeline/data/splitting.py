"""Seeded, stratified splits that keep what belongs together on one side."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from hashlib import sha256
from itertools import chain
from typing import NamedTuple, TypeVar

from pipeline.data.entry import SPLITS, Entry, grouped
from stm32_export.errors import Error

T = TypeVar("T")

_FRACTION = 0.1
_UNKNOWN_FRACTION = 0.2
_VAL_IMAGES = 2000  # enough to choose a checkpoint, and it is scored after every epoch
# Roboflow's augmented copies of a photo, and the parts of a recording in Edge Impulse's and ESC-50's names.
_PART = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]+\.\w+|(.+)\.s\d+(?:\.\w+)+|((?:.*/)?\d-\d+)-[A-Z](?:-\d+)?\.\w+")


class Span(NamedTuple):
    """A run of a spool's bytes or samples."""

    first: int
    end: int
    start_s: float = 0  # into a recording


class Sample(NamedTuple):
    """A decoded file, or the part of a log that has one label and one group."""

    entry: Entry
    content: bytes  # a digest, equal for the same sample in another format
    spans: tuple[Span, ...] = ()
    groups: tuple[str, ...] = ()  # the person or machine, by each name that it has


Splits = dict[str, list[Sample]]


def copies(samples: list[Sample]) -> list[list[Sample]]:
    """The samples, grouped by their content."""
    return grouped(samples, lambda sample: sample.content)


def original_of(name: str) -> str:
    """Equal for the files that were made from one photo or recording."""
    part = _PART.fullmatch(name)
    return part[part.lastindex or 0] if part else name


def linked(items: Sequence[T], keys: Iterable[Iterable[Hashable]]) -> list[list[T]]:
    """The items in sets: any two that share one of their `keys` are in the same."""
    leaders, owners = list(range(len(items))), dict[Hashable, int]()

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    for number, own in enumerate(keys):
        for key in own:
            leaders[leader(number)] = leader(owners.setdefault(key, number))
    return [[items[number] for number in some] for some in grouped(range(len(items)), leader)]


def families(samples: list[Sample], by_group: bool = False) -> list[list[Sample]]:
    """What no split may part: copies, the parts of a take, and with `by_group` all of a person or machine."""

    def ties(sample: Sample) -> tuple[Hashable, ...]:
        groups = sample.groups if by_group else ()
        return sample.content, *(groups or [(original_of(sample.entry.name),)])

    return linked(samples, map(ties, samples))


def assign(
    samples: list[Sample], seed: int, val_fraction: float | None, test_fraction: float | None, by_group: bool
) -> tuple[Splits, list[Sample]]:
    """The samples of each split, and those left out because the user's own splits share them.

    A split that the data lacks is taken from the training samples, in whole families. Each draws its
    place from the seed and its own content, so a new photo moves few others, if any.
    """
    splits: Splits = {split: [] for split in SPLITS}
    leaked = []
    free = []
    for group in copies(samples):
        side = max((sample.entry.split or "train" for sample in group), key=SPLITS.index)
        leaked += [sample for sample in group if (sample.entry.split or "train") != side]
        kept = [sample for sample in group if (sample.entry.split or "train") == side]
        if side == "train" and len({sample.entry.label for sample in group}) == 1:
            free.append(kept)
        else:  # we never choose to score on a sample whose label is in doubt
            splits[side] += kept

    given = {sample.entry.split for sample in samples}
    val = 0 if "val" in given else val_fraction or min(_FRACTION, _VAL_IMAGES / max(1, len(free)))
    test = 0 if "test" in given else test_fraction or _FRACTION
    if val + test >= 1:
        raise Error(
            f"Validation ({val:g}) and test ({test:g}) leave nothing to train on. "
            "Lower data.val_fraction or data.test_fraction."
        )
    doubted = set(splits["train"])
    drawn = []
    for family in _in_drawn_order(families([*doubted, *chain(*free)], by_group), seed):
        if doubted.isdisjoint(family):
            drawn.append(family)
        else:
            splits["train"] += set(family) - doubted
    mixed = any(len({sample.entry.label for sample in family}) > 1 for family in drawn)
    (_split_by_group if by_group or mixed else _split_by_class)(drawn, splits, val, test)
    return {split: sorted(members, key=in_order) for split, members in splits.items()}, leaked


def in_order(sample: Sample) -> tuple[str, str, tuple[Span, ...]]:
    return sample.entry.name, sample.entry.label, sample.spans


def hold_out_negatives(
    negatives: list[Sample], splits: Splits, seed: int
) -> tuple[list[Sample], list[Sample]]:
    """Those to train on, and those on which to try whether the model knows that it does not know.

    One of a group that has labelled samples goes where those went.
    """
    trained, held_out = groups_of(splits["train"]), groups_of(splits["val"] + splits["test"])
    drawn = _in_drawn_order(families(negatives, by_group=True), seed)
    free = [family for family in drawn if groups_of(family).isdisjoint(trained | held_out)]
    theirs = [family for family in drawn if groups_of(family) & (held_out - trained)]
    unknown = set(chain(*theirs, *free[: int(len(free) * _UNKNOWN_FRACTION)]))
    return [s for s in negatives if s not in unknown], [s for s in negatives if s in unknown]


def groups_of(samples: list[Sample]) -> set[str]:
    return {group for sample in samples for group in sample.groups}


def _split_by_class(drawn: list[list[Sample]], splits: Splits, val: float, test: float) -> None:
    for some in grouped(drawn, lambda family: family[0].entry.label):
        count = len(some)
        val_count = min(_share(count, val), count - 1)
        test_count = min(_share(count, test), count - 1 - val_count)
        # From opposite ends, so that the size of one has no effect on the other.
        for rank, family in enumerate(some):
            splits["test" if rank < test_count else "val" if rank >= count - val_count else "train"] += family


def _split_by_group(drawn: list[list[Sample]], splits: Splits, val: float, test: float) -> None:
    """A group, such as a speaker, may have samples of many classes."""
    sizes = Counter(sample.entry.label for sample in chain(*drawn))
    splits["test"] += _take_groups(drawn, sizes, test)
    drawn.reverse()
    splits["val"] += _take_groups(drawn, sizes, val)
    splits["train"] += chain(*drawn)


def _take_groups(groups: list[list[Sample]], sizes: Counter[str], fraction: float) -> list[Sample]:
    """Removes those from `groups` that bring the classes nearer their shares, and returns their samples."""
    left = Counter(sample.entry.label for group in groups for sample in group)
    taken: Counter[str] = Counter()
    chosen: list[Sample] = []

    def miss(label: str, count: int) -> float:
        """To have none of a class is worse than to have too many."""
        return abs(count / sizes[label] - fraction) + (count == 0)

    others = []
    for group in groups:
        labels = Counter(sample.entry.label for sample in group)
        gain = sum(miss(name, taken[name]) - miss(name, taken[name] + n) for name, n in labels.items())
        if fraction and gain > 0 and all(left[name] > n for name, n in labels.items()):
            chosen += group
            taken += labels
            left -= labels
        else:
            others.append(group)
    groups[:] = others
    return chosen


def _in_drawn_order(some: list[list[Sample]], seed: int) -> list[list[Sample]]:
    def draw(family: list[Sample]) -> list[bytes]:
        """One log may hold many groups, which its content cannot tell apart."""
        marks = min((sample.entry.digest, ascii(sample.groups)) for sample in family)
        return [sha256(f"{seed} {mark}".encode()).digest() for mark in marks]

    return sorted(some, key=draw)


def _share(count: int, fraction: float) -> int:
    return max(1, round(count * fraction)) if fraction else 0
