"""Seeded, stratified splits that keep copies of one picture on one side."""

import re
from collections import defaultdict
from hashlib import sha256
from typing import NamedTuple

from pipeline.data.entry import SPLITS, Entry
from stm32_export.errors import Error

_FRACTION = 0.1
_VAL_IMAGES = 2000  # enough to choose a checkpoint, and it is scored after every epoch
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]+\.\w+")  # augmented copies share the first part


class Picture(NamedTuple):
    entry: Entry
    pixels: bytes  # a digest, equal for the same picture in another format
    offset: int = 0  # of its pixels in the scratch file


def copies(pictures: list[Picture]) -> list[list[Picture]]:
    """The pictures, grouped by their pixels."""
    groups = defaultdict(list)
    for picture in pictures:
        groups[picture.pixels].append(picture)
    return list(groups.values())


def assign(
    pictures: list[Picture], seed: int, val_fraction: float | None, test_fraction: float | None
) -> tuple[dict[str, list[Picture]], list[Picture]]:
    """The pictures of each split, and those left out because the user's own splits share them.

    A split that the data lacks is taken from the training images, class by class. Each picture draws
    its place from the seed and its own content, so a new photo moves few others, if any.
    """
    splits: dict[str, list[Picture]] = {split: [] for split in SPLITS}
    leaked = []
    free = []
    for group in copies(pictures):
        side = max((picture.entry.split or "train" for picture in group), key=SPLITS.index)
        leaked += [picture for picture in group if (picture.entry.split or "train") != side]
        kept = [picture for picture in group if (picture.entry.split or "train") == side]
        if side == "train" and len({picture.entry.label for picture in group}) == 1:
            free.append(kept)
        else:  # we never choose to score on a picture whose label is in doubt
            splits[side] += kept

    given = {picture.entry.split for picture in pictures}
    val = 0 if "val" in given else val_fraction or min(_FRACTION, _VAL_IMAGES / max(1, len(free)))
    test = 0 if "test" in given else test_fraction or _FRACTION
    if val + test >= 1:
        raise Error(
            f"Validation ({val:g}) and test ({test:g}) leave nothing to train on. "
            "Lower data.val_fraction or data.test_fraction."
        )
    for families in _families_by_class(free):
        families.sort(key=lambda family: _draw(family, seed))
        count = len(families)
        val_count = min(_share(count, val), count - 1)
        test_count = min(_share(count, test), count - 1 - val_count)
        # From opposite ends, so that the size of one has no effect on the other.
        for rank, family in enumerate(families):
            splits["test" if rank < test_count else "val" if rank >= count - val_count else "train"] += family
    for members in splits.values():
        members.sort(key=lambda picture: picture.entry[:2])
    return splits, leaked


def _families_by_class(groups: list[list[Picture]]) -> list[list[list[Picture]]]:
    """A family is one photo with its exact copies and its augmented ones."""
    classes: dict[str, dict[str | bytes, list[Picture]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        original = _ROBOFLOW_COPY.fullmatch(group[0].entry.name)
        classes[group[0].entry.label][original[1] if original else group[0].pixels] += group
    return [list(families.values()) for families in classes.values()]


def _draw(family: list[Picture], seed: int) -> bytes:
    return sha256(f"{seed} {min(picture.entry.digest for picture in family)}".encode()).digest()


def _share(count: int, fraction: float) -> int:
    return max(1, round(count * fraction)) if fraction else 0
