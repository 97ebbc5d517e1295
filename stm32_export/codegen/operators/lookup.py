"""Operators on one byte at a time, which become a table of 256 answers."""

import math
from collections.abc import Callable

import numpy as np

from stm32_export.codegen import fixed_point as fixed
from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.helium import values as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel, Reach
from stm32_export.codegen.requantization import level

BYTES = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.int64)
"""Every int8 value, in the order of a table that is indexed by the unsigned byte."""
MOST_TABLES = 4
"""An image's few channels may each have a table of their own."""


def lookup(operator: Operator, source: Tensor, tables: np.ndarray) -> Kernel:
    """`tables` is one table, or one for each channel."""
    operator.require(source.size == operator.output.size, "its input and output differ in size")
    channels = tables.size // len(BYTES)
    fields = {
        "row_bytes": operator.output.row_bytes,
        "channels": channels,
        "tables": tables.clip(-128, 127).astype(np.int8),
    }
    return Kernel(
        operator,
        "lookup",
        fields,
        (source,),
        *_costs(source.size, channels),
        lead=0,
        height=operator.output.rows,
        reach=Reach() if source.shape == operator.output.shape else None,
        helium=helium.lookup(fields, source.size, channels),
    )


def _costs(size: int, channels: int) -> Costs:
    return Costs(Cost(4.3 * size, 100 + 60 * channels), Cost(5 * size, 100 + 60 * channels))


def by_table(answers: Callable[[Operator, Tensor, Tensor], np.ndarray]) -> Callable[[Operator], Kernel]:
    return lambda op: lookup(op, op.inputs[0], answers(op, op.inputs[0], op.output))


def _single(value: float) -> float:
    """Rounded to float32, where TFLite Micro computes in that."""
    return float(np.float32(value))


def _rescaled(operator: Operator, source: Tensor, ratio: float) -> np.ndarray:
    operator.require(abs(ratio) < 1 << 22, "its output's scale is too small for its input's")
    return fixed.rescale(BYTES - source.zero_point, *fixed.split_scale(ratio)) + operator.output.zero_point


def requantize(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    return _rescaled(operator, source, source.scale / result.scale)


def relu(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    return _rescaled(operator, source, _single(source.scale / result.scale)).clip(min=result.zero_point)


def relu6(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    """TFLite Micro clamps, and takes the output's scale to be the input's."""
    return BYTES.clip(source.zero_point, level(6, source))


def leaky_relu(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    above = _rescaled(operator, source, _single(source.scale / result.scale))
    below = _rescaled(
        operator, source, _single(_single(source.scale * operator.options.alpha) / result.scale)
    )
    return np.where(source.zero_point <= BYTES, above, below)


def logistic(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    operator.require_output_grid(256, -128)
    x, beyond = _in_q4(source)
    upper = fixed.reciprocal_of_one_plus(fixed.exp_of_negative(-np.abs(x), integer_bits=4))
    probability = np.select([x > 0, x < 0], [upper, fixed.ONE - upper], 1 << 30)
    return np.select(beyond, [-128, 127], fixed.shift_right(probability, 23) - 128)


def tanh(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    """(1 - e) / (1 + e) = 2 / (1 + e) - 1, where e = exp(-2|x|). One more integer bit doubles x."""
    operator.require_output_grid(128, 0)
    x, beyond = _in_q4(source)
    inverse = fixed.reciprocal_of_one_plus(fixed.exp_of_negative(-np.abs(x), integer_bits=5))
    return np.select(beyond, [-128, 127], np.sign(x) * fixed.shift_right(2 * inverse - (1 << 31), 24))


def _in_q4(source: Tensor) -> tuple[np.ndarray, list[np.ndarray]]:
    """Every input in Q4.27, and which of them lie too far below zero for that, and which too far above."""
    multiplier, shift = fixed.split_scale(source.scale * 2**27)
    radius = math.floor(15 * 2.0 ** (27 - shift))
    centred = BYTES - source.zero_point
    x = fixed.rescale(centred.clip(-radius, radius), multiplier, shift)
    return x, [centred <= -radius, centred >= radius]


def hard_swish(operator: Operator, source: Tensor, result: Tensor) -> np.ndarray:
    """x * relu6(x + 3) / 6 in TFLite's 16-bit arithmetic."""

    def times(value: np.ndarray, multiplier: int) -> np.ndarray:
        return (value * min((multiplier + (1 << 15)) >> 16, 32767) + (1 << 14)) >> 15

    def saturated(value: np.ndarray) -> np.ndarray:
        return value.clip(-32768, 32767)

    x = (BYTES - source.zero_point) << 7
    multiplier, shift = fixed.split_scale(_single(source.scale / 128 / result.scale))
    gate_multiplier, gate_shift = fixed.split_scale(_single(source.scale / 128 / (3 / 32768)))
    operator.require(shift <= 0 and gate_shift <= 30, "its output's scale is too small for its input's")
    if gate_shift > 0:
        gate = saturated(times(saturated(x << (gate_shift - 1)), gate_multiplier) << 1)
    else:
        gate = fixed.shift_right(times(x, gate_multiplier), -gate_shift)
    product = ((gate + 32768) >> 1) * times(x, multiplier)
    return fixed.shift_right(np.sign(product) * (np.abs(product) >> 15), -shift) + result.zero_point
