"""What became of each test sample, so that `compare` can pair two runs."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.results.arrays import Arrays

_NONE = partial(np.empty, 0)


@dataclass(frozen=True)
class Outcomes(Arrays):
    """Row for row. Format 2 wrote only the first two."""

    samples: np.ndarray  # by content, so that they pair wherever they lie: DIGEST@TIME
    right: np.ndarray
    groups: np.ndarray
    labels: np.ndarray = field(default_factory=_NONE)
    scores: np.ndarray = field(default_factory=_NONE)  # a column a class, if the highest is the answer

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            return cls(**{"groups": np.char.partition(arrays["samples"], "@")[:, 0], **arrays})
