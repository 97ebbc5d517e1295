"""What each cell of a normal photo's features is like, and which differences from that matter."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

DIRECTIONS = 48
SPOT = 2  # a photo's score is that of its worst square of so many cells a side

_USUAL_WEIGHT = 18  # of the direction in which blemishes move a cell on average, where each other has 1
_RIDGE = 0.03  # of the mean variance. It keeps directions that hardly vary, and int8's rounding, in check
_DEVIATIONS = 2  # a cell's limit lies so many above its mean distance
_LEAST_LIMIT = 0.4  # of the mean limit, so that a speck on a plain background is no fault
_LEAST_VARIANCE = (6 / 255) ** 2  # of one step of a feature, should all of the photos be the same


@dataclass(frozen=True)
class Cells:
    centres: np.ndarray  # rows x columns x features
    projection: np.ndarray  # features x directions
    gains: np.ndarray  # rows x columns x 1: times a cell's distance, 1 is its limit

    @property
    def weights(self) -> np.ndarray:
        """Of the directions, in a cell's distance."""
        return _weights(self.projection.shape[1])

    def over(self, threshold: float) -> "Cells":
        """The same, with scores that are 1 at that threshold."""
        return Cells(self.centres, self.projection, self.gains / threshold)

    def maps(self, features: np.ndarray) -> np.ndarray:
        return (
            np.abs(_projected(features - self.centres, self.projection)) @ self.weights * self.gains[..., 0]
        )


def spots(maps: np.ndarray) -> np.ndarray:
    """The mean of every square of cells. The highest is a photo's score."""
    return sliding_window_view(maps, (SPOT, SPOT), axis=(-2, -1)).mean(axis=(-2, -1))


def fit_cells(normal: np.ndarray, changes: np.ndarray, step: float = 0) -> Cells:
    """From the features of normal views, and what made-up blemishes changed in such features.

    It keeps the directions that blemishes move the most, compared with how much normal photos vary in them.
    The distance is still from normal, either way, so a fault need not be like any that was made up.
    `step` is that of int8 features, to which the centres have to be rounded too.
    """
    mean = np.rint(normal.mean(axis=0) / step) * step if step else normal.mean(axis=0)
    flat = (normal - mean).reshape(-1, mean.shape[-1])
    variances, axes = np.linalg.eigh(flat.T @ flat / len(flat))
    whitening = (axes / np.sqrt(variances + _RIDGE * variances.mean() + _LEAST_VARIANCE)).astype(np.float32)

    moves = _projected(changes, whitening).reshape(len(changes), -1, len(whitening))
    sizes = np.linalg.norm(moves, axis=2)
    hit = sizes > 0.7 * sizes.max(axis=1, keepdims=True)
    bearings = moves[hit] / sizes[hit][:, None]
    shares, directions = np.linalg.eigh(bearings.T @ bearings)
    shares, directions = shares[1 - DIRECTIONS :].clip(0), directions[:, 1 - DIRECTIONS :]
    usual = bearings.mean(axis=0)
    lengths = np.sqrt(shares / shares.mean())
    projection = whitening @ np.column_stack([directions * lengths, usual / np.linalg.norm(usual)])

    distances = (np.abs(flat @ projection) @ _weights(projection.shape[1])).reshape(*normal.shape[:3], 1)
    limits = distances.mean(axis=0) + _DEVIATIONS * distances.std(axis=0)
    return Cells(mean, projection, 1 / limits.clip(max(_LEAST_LIMIT * limits.mean(), 0.1)))


def _weights(directions: int) -> np.ndarray:
    weights = np.append(np.ones(directions - 1), _USUAL_WEIGHT)
    return weights / weights.sum()


def _projected(features: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """As one product, which is several times faster than one for each row of cells."""
    return (features.reshape(-1, len(projection)) @ projection).reshape(*features.shape[:-1], -1)
