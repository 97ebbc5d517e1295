"""ADD and MUL, with broadcasting."""

from typing import Any

import numpy as np

from stm32_export.codegen.fixed_point import rescale, split_scale
from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.kernel import Cost, Kernel, Reach
from stm32_export.codegen.operators.lookup import BYTES, MOST_TABLES, image_height, lookup
from stm32_export.codegen.requantization import LONGEST_SHIFT, Levels

HEADROOM = 20
"""TFLite adds with this many fractional bits."""


def lower_add(operator: Operator) -> Kernel:
    # The input with the larger scale needs only a shift, and the other goes through a table.
    a, b = sorted(operator.inputs, key=lambda tensor: -tensor.scale)
    multiplier, shift = split_scale(2 * a.scale / ((1 << HEADROOM) * operator.output.scale))
    operator.require(shift <= 0, "its output's scale is too small for its inputs'")
    levels = Levels.of(operator)
    terms = rescale((BYTES - b.zero_point) << HEADROOM, *split_scale(b.scale / (2 * a.scale)))
    terms -= a.zero_point << (HEADROOM - 1)
    answers = levels.clamp(rescale((BYTES[:, None] << (HEADROOM - 1)) + terms, multiplier, shift))
    if kernel := _as_lookup(operator, a, b, answers):
        return kernel

    size = operator.output.size
    if a.shape == b.shape == operator.output.shape and 1 <= -shift <= LONGEST_SHIFT:
        height = image_height(operator.output)
        offset = (levels.zero_point << -shift) + (1 << (-shift - 1))
        return Kernel(
            operator,
            "add",
            {
                "row_bytes": size // height,
                "terms": (2 * terms).astype(np.int32),
                "scaling": (0, multiplier, offset, -shift),
                "levels": levels,
            },
            (a, b),
            dsp=Cost((8.5 + levels.signed + 5 * bool(levels.bounds)) * size, 440),
            portable=Cost(50 * size, 1050),
            lead=0,
            height=height,
            reach=Reach(),
        )
    return _broadcast(
        operator, a, b, {"terms": terms.astype(np.int32), "multiplier": multiplier, "shift": shift}
    )


def lower_multiply(operator: Operator) -> Kernel:
    a, b = operator.inputs
    multiplier, shift = split_scale(a.scale * b.scale / operator.output.scale)
    operator.require(shift <= 15, "its output's scale is too small for its inputs'")
    products = np.outer(BYTES - a.zero_point, BYTES - b.zero_point)
    answers = Levels.of(operator).clamp(rescale(products, multiplier, shift))
    fields = {"zero_points": (a.zero_point, b.zero_point), "multiplier": multiplier, "shift": shift}
    return _as_lookup(operator, a, b, answers) or _broadcast(operator, a, b, {"product": True, **fields})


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
    loops: list[tuple[int, ...]] = []  # a count, then the stride through each input; innermost first
    strides = [np.broadcast_to(np.empty(tensor.shape, np.int8), result.shape).strides for tensor in (a, b)]
    for count, *steps in reversed(list(zip(result.shape, *strides, strict=True))):
        if loops and steps == [loops[-1][0] * step for step in loops[-1][1:]]:
            loops[-1] = (loops[-1][0] * count, *loops[-1][1:])
        elif count > 1:
            loops.append((count, *steps))
    operator.require(len(loops) <= 4, "it broadcasts over more than four separate runs of axes")
    counts, a_strides, b_strides = zip(*reversed(loops + [(1, 0, 0)] * (4 - len(loops))), strict=True)
    return Kernel(
        operator,
        "broadcast",
        {
            "counts": counts,
            "a_strides": a_strides,
            "b_strides": b_strides,
            "levels": Levels.of(operator),
            **fields,
        },
        (a, b),
        dsp=Cost(19 * result.size + 6 * result.size / counts[3], 250),
        portable=Cost(68 * result.size, 300),
        lead=0,
        broadcast=tuple(tensor for tensor in (a, b) if tensor.size < result.size),
    )
