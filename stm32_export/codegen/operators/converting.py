"""QUANTIZE, between integers of any width."""

import numpy as np

from stm32_export.codegen.fixed_point import split_scale
from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.operators.lookup import BYTES, by_table, lookup, requantize

THROUGH_FLOAT = "through float"
"""In the place of its options, for one that stands for a DEQUANTIZE and then a QUANTIZE."""


def lower_quantize(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    if operator.options == THROUGH_FLOAT:
        return lookup(operator, source, quantized(dequantized(BYTES, source), result))
    if source.dtype == result.dtype == "int8":
        return by_table(requantize)(operator)
    operator.require(source.size == result.size, "its input and output differ in size")
    return Kernel(
        operator,
        "convert",
        {
            "count": source.size,
            "in_bytes": source.nbytes // source.size,
            "out_bytes": result.nbytes // result.size,
            "in_zero_point": source.zero_point,
            "out_zero_point": result.zero_point,
            "scale": scale_fields(operator, source.scale / result.scale),
        },
        (source,),
        dsp=Cost(16 * source.size, 120),
        portable=Cost(75 * source.size, 250),
        lead=max(0, result.nbytes - source.nbytes),
    )


def scale_fields(operator: Operator, scale: float) -> tuple[int, int]:
    """A `struct scale` in C."""
    operator.require(0 < scale < 1 << 30, "its scales are too far apart")
    return split_scale(scale)


def dequantized(levels: np.ndarray, grid: Tensor) -> np.ndarray:
    return (grid.scale * (levels.astype(np.int64) - grid.zero_point)).astype(np.float32)


def quantized(values: np.ndarray, grid: Tensor) -> np.ndarray:
    """As TFLite Micro's QUANTIZE of floats: it divides in float32, and halves round away from zero."""
    steps = (values / np.float32(grid.scale)).astype(np.float64)
    return (np.trunc(steps + np.copysign(0.5, steps)) + grid.zero_point).clip(-128, 127).astype(np.int8)
