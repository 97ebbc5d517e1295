"""Tells a copy of a photo even after it was scaled or compressed again."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from stm32_export.frontends.camera.resizing import resize

_SIDE = 16
_SAME_LEVELS = 2.5  # root mean square. Another JPEG quality or size moves a thumbnail by about 1
_ROWS_AT_ONCE = 512
_PIXELS_AT_ONCE = 2**15
# What tells a copy from another photo of a camera that does not move:
_NEAR_LEVELS = 5  # root mean square, but for a change of brightness
_NEARER = 0.35  # than the next photo is
_MOST_LEVELS = 24  # at any one spot, where a small thing may have come or gone
_SAME_EDGES = 0.9  # correlation, which two pieces of one fabric do not have
_MOST_NEIGHBOURS = 16


def thumbnails(images: Iterable[np.ndarray]) -> np.ndarray:
    batches, rest = [], iter(images)
    for first in rest:
        batch = np.stack([first, *islice(rest, _PIXELS_AT_ONCE // first.size)])
        batches.append(resize(batch, (_SIDE, _SIDE), "stretch"))
    return np.concatenate(batches)


def are_copies(candidates: np.ndarray, originals: np.ndarray) -> list[bool]:
    """For each thumbnail of `candidates`, whether one of `originals` shows the same picture."""
    rows = (
        thumbnails.reshape(len(thumbnails), -1).astype(np.float32) - 128
        for thumbnails in (candidates, originals)
    )
    return [same for block in _distances(*rows) for same in (block.min(axis=1) < _SAME_LEVELS**2).tolist()]


def near_copies(thumbnails: np.ndarray) -> Iterator[tuple[int, int]]:
    """The pairs, among the thumbnails of one class, that are one picture."""
    count = len(thumbnails)
    coarse = thumbnails.reshape(count, _SIDE // 2, 2, _SIDE // 2, 2, -1).mean(axis=(2, 4), dtype=np.float32)
    coarse = coarse.reshape(count, -1)
    coarse -= coarse.mean(axis=1, keepdims=True)
    for number, block in enumerate(_distances(coarse, coarse)):
        for row in np.flatnonzero((block < _NEAR_LEVELS**2).sum(axis=1) > 1):  # each is near itself
            one, nearest = number * _ROWS_AT_ONCE + int(row), block[row].argsort()[: _MOST_NEIGHBOURS + 1]
            levels = np.sqrt(block[row, nearest].clip(0))
            # Mass-made parts have neighbours at every distance. Between copies and the rest there is a gap.
            gaps = np.flatnonzero((levels[:-1] < _NEAR_LEVELS) & (levels[:-1] < _NEARER * levels[1:]))
            for other in nearest[: gaps.max(initial=0) + 1].tolist():
                if one != other and _match_closely(thumbnails[one], thumbnails[other]):
                    yield one, other


def _distances(rows: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
    """Mean squares, from a block of `rows` at a time to all `others`."""
    squares = (others**2).sum(axis=1)
    for block in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        yield (squares - 2 * block @ others.T + (block**2).sum(axis=1, keepdims=True)) / rows.shape[1]


def _match_closely(one: np.ndarray, other: np.ndarray) -> bool:
    pair = np.stack([one, other]).mean(axis=-1)
    change = pair[0] - pair[1]
    edges = np.concatenate([np.diff(pair, axis=axis).reshape(2, -1) for axis in (1, 2)], axis=1)
    products = np.cov(edges)
    same_edges = products[0, 1] > _SAME_EDGES * np.sqrt(products[0, 0] * products[1, 1])
    return bool(same_edges and np.abs(change - change.mean()).max() <= _MOST_LEVELS)
