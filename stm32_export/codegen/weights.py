"""How weights lie in flash: two filters side by side, in four bits if they take at most 16 values."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from stm32_export.codegen.requantization import sum_range

LEAST_PACKED = 256
"""Fewer weights would save less flash than the code to unpack them takes."""
TABLE_BYTES = 1024
"""Of scratch: a word of two weights for each byte of two codes."""
GRID = np.array([*range(8), *range(-8, 0)])
"""Each code as a signed number."""


def palette(weights: np.ndarray) -> np.ndarray | None:
    """The weight that each four-bit code stands for, if the layer is to be packed."""
    values = np.flatnonzero(np.bincount(weights.ravel() + 128)) - 128
    # A layer of nothing but zeros is not yet trained, and its footprint must hold for when it is.
    if len(values) > 16 or weights.size < LEAST_PACKED or not values.any():
        return None
    return np.resize(values, 16)


def codes_of(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    codes = np.zeros(256, np.int64)
    codes[values] = np.arange(16)
    return codes[weights]


def filter_by_filter(weights: np.ndarray) -> tuple[dict[str, np.ndarray], int]:
    """The arrays for `weight_at` in C, which reads one weight at a time, and the bits of a weight."""
    values = palette(weights)
    if values is None:
        return {"weights": weights.astype(np.int8)}, 8
    codes = np.pad(codes_of(weights, values).ravel(), (0, weights.size % 2))
    return {"weights": (codes[0::2] | codes[1::2] << 4).astype(np.int8), "values": values.astype(np.int8)}, 4


class Form(Enum):
    """How two filters share their bits, which decides how a kernel gets them apart."""

    BYTES = "a byte each"
    SUMMED = "256 * second + first"
    """A kernel multiplies by that and by its low byte, and the difference gives the second filter's sum:
    one unpacking instruction fewer. That sum then has only 24 bits."""
    GRID = "four bits each, which are the weight's own"
    """The weights are -8 to 7 times a power of two. A mask leaves 4096 times that: sums have 20 bits."""
    TABLE = "four bits each, which a table turns into the weight"


@dataclass(frozen=True)
class Pairing:
    form: Form
    summed: bool
    """Whether the weights are, or unpack to, 256 * second + first."""
    values: np.ndarray | None = None
    step_bits: int = 0
    """On the grid, a weight is its code shifted left by this."""

    @classmethod
    def of(cls, weights: np.ndarray) -> "Pairing":
        """For a row of weights for each filter."""
        least, greatest = sum_range(weights)
        largest, can_sum = max(-least.min(), greatest.max()), bool(weights.min() > -128)
        values = palette(weights)
        if values is None:
            return cls(Form.SUMMED, True) if can_sum and largest < 1 << 23 else cls(Form.BYTES, False)
        for bits in reversed(range(5)):
            if np.isin(values, GRID << bits).all() and largest >> bits < 1 << 19:
                return cls(Form.GRID, True, GRID << bits, bits)
        return cls(Form.TABLE, can_sum, values)

    @property
    def bits(self) -> int:
        return 8 if self.values is None else 4

    @property
    def table_bytes(self) -> int:
        return TABLE_BYTES if self.form is Form.TABLE else 0

    @property
    def unpacking(self) -> float:
        """The instructions for a weight of each filter, on a core without the DSP instructions."""
        return {Form.GRID: 10, Form.TABLE: 12}.get(self.form, 0)

    @property
    def fields(self) -> dict[str, object]:
        """The members that a kernel's struct has for it."""
        if self.values is None:
            return {"summed": self.summed}
        return {
            "summed": self.summed,
            "tabled": self.form is Form.TABLE,
            "values": self.values.astype(np.int8),
        }

    @property
    def parameters(self) -> dict[str, object]:
        """What a routine's template needs to know."""
        return {"form": self.form.name, "step_bits": self.step_bits}

    def join(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Rows of two filters as rows of int16, or of words that hold four weights of each.

        Where a packed layer has no weight of 0, any other stands for one that only pads a row.
        """
        if self.values is None:
            return (256 * second + (first if self.summed else first & 0xFF)).astype(np.int16)
        codes = np.stack(
            [codes_of(part, self.values).reshape(len(part), -1, 2, 2) for part in (first, second)], 3
        )
        operand, half = np.arange(4).reshape(2, 2, 1), np.arange(2)  # SMLAD takes four operands from a word
        places = 4 * operand + 16 * half if self.form is Form.GRID else 8 * operand + 4 * half
        return (codes << places).sum(axis=(2, 3, 4)).astype(np.uint32)
