"""The samples that a self-test carries, and the bytes that it expects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stm32_export.firmware.host import run_on_host
from stm32_export.frontends.answer import Answer
from stm32_export.frontends.front_end import FrontEnd

MOST_SAMPLES = 10
FEWEST_IMAGES = 4


@dataclass(frozen=True)
class Vectors:
    shape: tuple[int, ...]  # of a sample: rows, cells in a row, bytes of a cell
    step: int  # every step-th row and cell is stored, and the board repeats them
    samples: np.ndarray  # their bytes, as stored
    expected: np.ndarray  # int8, a row a sample
    outcome_count: int  # how many different answers those are

    @property
    def prove_little(self) -> bool:
        """A wrong computation could give them too: they are all alike, or the only one is saturated."""
        if len(self.expected) == 1:
            return bool(np.isin(self.expected, (-128, 127)).all())
        return len(np.unique(self.expected, axis=0)) == 1


def take_turns(classes: np.ndarray) -> np.ndarray:
    """Indices in this order: the first of each class, then the second of each, and so on."""
    order = np.argsort(classes, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(turn, kind="stable")]


def choose_vectors(
    c_dir: Path, samples: np.ndarray, flash_bytes: int, front_end: FrontEnd | None = None
) -> Vectors | None:
    """Those of the `samples` that test most, or None if flash is full.

    Pictures, which have rows, cells and a cell's values, are made coarser if flash is short.
    """
    is_picture = samples.ndim == 4
    cells = np.ascontiguousarray(samples if is_picture else samples.reshape(len(samples), 1, 1, -1)).view(
        np.int8
    )
    _, height, width, _ = cells.shape
    expected = run_on_host(c_dir, cells, front_end=front_end)
    for step in range(1, max(height, width) + 1):
        stored = cells[:, ::step, ::step]
        count = min(MOST_SAMPLES, flash_bytes // (stored[0].size + expected.shape[1]))
        if count >= min(FEWEST_IMAGES if is_picture else 1, len(samples)):
            break
    else:
        return None
    if step > 1:
        coarse = stored.repeat(step, 1).repeat(step, 2)[:, :height, :width]
        expected = run_on_host(c_dir, coarse, front_end=front_end)
    # By the model's answer, so that no constant answer passes; and the least sure first, since a
    # saturated softmax hides errors.
    by_doubt = np.argsort(expected.max(axis=1), kind="stable")
    outcomes = (front_end.answer if front_end else Answer()).outcomes(expected)
    chosen = by_doubt[take_turns(outcomes[by_doubt])][:count]
    return Vectors(cells.shape[1:], step, stored[chosen], expected[chosen], len(set(outcomes[chosen])))
