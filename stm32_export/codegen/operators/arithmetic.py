"""ADD, SUB, MUL and PRELU, with broadcasting."""

from typing import Any

import numpy as np

from stm32_export.codegen.fixed_point import rescale, split_scale
from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.helium import values as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel, Reach
from stm32_export.codegen.operators.lookup import BYTES, MOST_TABLES, lookup
from stm32_export.codegen.operators.loops import nested_loops
from stm32_export.codegen.requantization import LONGEST_SHIFT, Levels

HEADROOM = 20
"""TFLite adds with this many fractional bits."""
MOST_WITHOUT_TABLE = 2048
"""Up to this many values, the five cycles more that each takes are worth the table's 1 KiB of flash."""


def lower_sum(operator: Operator) -> Kernel:
    """ADD or SUB."""
    # The input with the larger scale needs only a shift, and the other goes through a table.
    signed = zip(operator.inputs, (1, -1 if operator.kind == "SUB" else 1), strict=True)
    (a, a_sign), (b, b_sign) = sorted(signed, key=lambda pair: -pair[0].scale)
    multiplier, shift = split_scale(2 * a.scale / ((1 << HEADROOM) * operator.output.scale))
    operator.require(shift <= 0, "its output's scale is too small for its inputs'")
    levels = Levels.of(operator)
    b_multiplier, b_shift = split_scale(b.scale / (2 * a.scale))
    terms = b_sign * rescale((BYTES - b.zero_point) << HEADROOM, b_multiplier, b_shift)
    a_step = a_sign << (HEADROOM - 1)
    terms -= a.zero_point * a_step
    answers = levels.clamp(rescale(BYTES[:, None] * a_step + terms, multiplier, shift))
    if kernel := _as_lookup(operator, a, b, answers):
        return kernel

    size = operator.output.size
    if a.shape == b.shape == operator.output.shape and 1 <= -shift <= LONGEST_SHIFT:
        offset = (levels.zero_point << -shift) + (1 << (-shift - 1))
        term: dict[str, Any] = {"terms": (2 * terms).astype(np.int32)}
        if computed := size <= MOST_WITHOUT_TABLE:
            b_scaling = (-b.zero_point << (HEADROOM + 1), b_multiplier, 1 << -b_shift >> 1, -b_shift)
            term = {"b_step": 2 * b_sign, "b_scaling": b_scaling}
        return Kernel(
            operator,
            "add",
            {
                "row_bytes": operator.output.row_bytes,
                "a_step": 2 * a_step,
                **term,
                "scaling": (-2 * a.zero_point * a_step * computed, multiplier, offset, -shift),
                "levels": levels,
            },
            (a, b),
            *_add_costs(size, computed, levels),
            lead=0,
            height=operator.output.rows,
            reach=Reach(),
            helium=helium.add(operator, a, b, (a_sign, b_sign), (multiplier, shift)),
        )
    fields = {"a_step": a_step, "terms": terms.astype(np.int32), "multiplier": multiplier, "shift": shift}
    return _broadcast(operator, a, b, fields)


def _add_costs(size: int, computed: bool, levels: Levels) -> Costs:
    each = 8.5 + 5.5 * computed + levels.signed + 5 * bool(levels.bounds)
    return Costs(Cost(each * size, 440), Cost((50 + 30 * computed) * size, 1050 + 250 * computed))


def lower_multiply(operator: Operator) -> Kernel:
    a, b = operator.inputs
    answers, fields = _products(operator)
    return _as_lookup(operator, a, b, answers) or _broadcast(operator, a, b, fields)


def lower_prelu(operator: Operator) -> Kernel:
    """The product with the slope below zero, and the input itself from zero on."""
    source, slope = operator.inputs
    answers, fields = _products(operator)
    multiplier, shift = split_scale(source.scale / operator.output.scale)
    operator.require(shift <= 22, "its output's scale is too small for its input's")
    centred = BYTES[:, None] - source.zero_point
    answers = np.where(centred < 0, answers, Levels.of(operator).clamp(rescale(centred, multiplier, shift)))
    fields |= {"rectified": True, "positive_multiplier": multiplier, "positive_shift": shift}
    return _as_lookup(operator, source, slope, answers) or _broadcast(operator, source, slope, fields)


def _products(operator: Operator) -> tuple[np.ndarray, dict[str, Any]]:
    """The answer for every pair of bytes, and the members of `struct broadcast` that compute it."""
    a, b = operator.inputs
    multiplier, shift = split_scale(a.scale * b.scale / operator.output.scale)
    operator.require(shift <= 15, "its output's scale is too small for its inputs'")
    products = np.outer(BYTES - a.zero_point, BYTES - b.zero_point)
    return Levels.of(operator).clamp(rescale(products, multiplier, shift)), {
        "product": True,
        "zero_points": (a.zero_point, b.zero_point),
        "multiplier": multiplier,
        "shift": shift,
    }


def _as_lookup(operator: Operator, a: Tensor, b: Tensor, answers: np.ndarray) -> Kernel | None:
    """Tables, if either input is a constant with one value, or one for each of a few channels."""
    for constant, source, tables in ((a, b, answers), (b, a, answers.T)):
        if constant.data is not None and source.shape == operator.output.shape:
            values = constant.data.ravel()
            if values.min() == values.max():
                return lookup(operator, source, tables[values[0]])
            if len(values) == constant.shape[-1] == source.shape[-1] <= MOST_TABLES:
                return lookup(operator, source, tables[values])
    return None


def _broadcast(operator: Operator, a: Tensor, b: Tensor, fields: dict[str, Any]) -> Kernel:
    result = operator.output
    operator.require(np.broadcast_shapes(a.shape, b.shape) == result.shape, "its shapes do not broadcast")
    views = (np.broadcast_to(np.empty(tensor.shape, np.int8), result.shape) for tensor in (a, b))
    counts, a_strides, b_strides = nested_loops(operator, 4, *views)
    fields |= {
        "counts": counts,
        "a_strides": a_strides,
        "b_strides": b_strides,
        "levels": Levels.of(operator),
    }
    return Kernel(
        operator,
        "broadcast",
        fields,
        (a, b),
        *_broadcast_costs(result.size, run=counts[3]),
        lead=0,
        broadcast=tuple(tensor for tensor in (a, b) if tensor.size < result.size),
        helium=helium.broadcast(fields),
    )


def _broadcast_costs(size: int, run: int) -> Costs:
    return Costs(Cost(19 * size + 6 * size / run, 250), Cost(68 * size, 300))
