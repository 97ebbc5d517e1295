"""A stage's results that are arrays, and so lie in a file beside its record."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from stm32_export.files import replacing


@dataclass(frozen=True)
class Arrays:
    """A subclass's fields, which are arrays or numbers, as one .npz file."""

    def save(self, file: Path) -> None:
        with replacing(file) as out:
            np.savez(out, **asdict(self))

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            return cls(**{name: array if array.ndim else array.item() for name, array in arrays.items()})
