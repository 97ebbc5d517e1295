"""Seeded, stratified splits that keep copies of one sample on one side."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

from pipeline.data.entry import SPLITS, Entry
from stm32_export.errors import Error

_FRACTION = 0.1
_UNKNOWN_FRACTION = 0.2
_VAL_IMAGES = 2000  # enough to choose a checkpoint, and it is scored after every epoch
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]+\.\w+")  # augmented copies share the first part


class Span(NamedTuple):
    """A run of a spool's bytes or samples."""

    first: int
    end: int
    start_s: float = 0  # into a recording


class Sample(NamedTuple):
    """A decoded file, or the part of a log that has one label."""

    entry: Entry
    content: bytes  # a digest, equal for the same sample in another format
    spans: tuple[Span, ...] = ()


Splits = dict[str, list[Sample]]


def copies(samples: list[Sample]) -> list[list[Sample]]:
    """The samples, grouped by their content."""
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.content].append(sample)
    return list(groups.values())


def assign(
    samples: list[Sample],
    seed: int,
    val_fraction: float | None,
    test_fraction: float | None,
    pattern: str | None = None,
) -> tuple[Splits, list[Sample]]:
    """The samples of each split, and those left out because the user's own splits share them.

    A split that the data lacks is taken from the training images, class by class. Each sample draws
    its place from the seed and its own content, so a new photo moves few others, if any. With the
    `pattern` of `data.group`, it is taken in whole groups.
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
    if pattern:
        _split_by_group(free, splits, seed, val, test, pattern)
    else:
        _split_by_class(free, splits, seed, val, test)
    for members in splits.values():
        members.sort(key=lambda sample: sample.entry[:2])
    return splits, leaked


def hold_out_negatives(negatives: list[Sample], seed: int) -> tuple[list[Sample], list[Sample]]:
    """Those to train on, and those on which to try whether the model knows that it does not know."""
    groups = sorted(copies(negatives), key=lambda group: _draw(group, seed))
    count = int(len(groups) * _UNKNOWN_FRACTION)
    return sorted(chain(*groups[count:])), sorted(chain(*groups[:count]))


def _split_by_class(free: list[list[Sample]], splits: Splits, seed: int, val: float, test: float) -> None:
    for families in _families_by_class(free):
        families.sort(key=lambda family: _draw(family, seed))
        count = len(families)
        val_count = min(_share(count, val), count - 1)
        test_count = min(_share(count, test), count - 1 - val_count)
        # From opposite ends, so that the size of one has no effect on the other.
        for rank, family in enumerate(families):
            splits["test" if rank < test_count else "val" if rank >= count - val_count else "train"] += family


def _split_by_group(
    free: list[list[Sample]], splits: Splits, seed: int, val: float, test: float, pattern: str
) -> None:
    """A group, such as a speaker, may have samples of many classes."""
    in_training = {group_of(sample.entry.name, pattern) for sample in splits["train"]} - {None}
    groups: list[list[Sample]] = []
    for group in sorted(_groups(free, pattern), key=lambda group: _draw(group, seed)):
        if any(group_of(sample.entry.name, pattern) in in_training for sample in group):
            splits["train"] += group
        else:
            groups.append(group)
    sizes = Counter(sample.entry.label for group in groups for sample in group)
    splits["test"] += _take_groups(groups, sizes, test)
    groups.reverse()
    splits["val"] += _take_groups(groups, sizes, val)
    splits["train"] += [sample for group in groups for sample in group]


def group_of(name: str, pattern: str) -> tuple[str | None, ...] | None:
    """What `data.group` finds in a file's name, or in its whole path if the pattern has a slash."""
    match = re.search(pattern, name if "/" in pattern.replace("[^/", "") else posixpath.basename(name))
    return match and (match.groups() or (match[0],))


def family_of(name: str, pattern: str | None) -> Hashable:
    """Equal for the files of one group, and for the augmented copies of one photo."""
    original = _ROBOFLOW_COPY.fullmatch(name)
    return (pattern and group_of(name, pattern)) or (original[1] if original else name)


def _groups(sets_of_copies: list[list[Sample]], pattern: str) -> list[list[Sample]]:
    """Two groups that share a copy of one sample become one. A file with no match is a group by itself."""
    leaders: dict[object, object] = {}

    def leader(key: object) -> object:
        while key in leaders:
            key = leaders[key]
        return key

    def key_of(sample: Sample) -> object:
        return leader(group_of(sample.entry.name, pattern) or sample.content)

    for first, *others in sets_of_copies:
        for other in others:
            if key_of(other) != key_of(first):
                leaders[key_of(other)] = key_of(first)
    groups: dict[object, list[Sample]] = defaultdict(list)
    for members in sets_of_copies:
        groups[key_of(members[0])] += members
    return list(groups.values())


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


def _families_by_class(groups: list[list[Sample]]) -> list[list[list[Sample]]]:
    """A family is one photo with its exact copies and its augmented ones."""
    classes: dict[str, dict[str | bytes, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        original = _ROBOFLOW_COPY.fullmatch(group[0].entry.name)
        classes[group[0].entry.label][original[1] if original else group[0].content] += group
    return [list(families.values()) for families in classes.values()]


def _draw(family: list[Sample], seed: int) -> bytes:
    return sha256(f"{seed} {min(sample.entry.digest for sample in family)}".encode()).digest()


def _share(count: int, fraction: float) -> int:
    return max(1, round(count * fraction)) if fraction else 0
