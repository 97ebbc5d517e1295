"""SOFTMAX, with its exponentials in a table."""

import numpy as np

from stm32_export.codegen import fixed_point as fixed
from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Costs, Kernel

MOST_CLASSES = 4095
"""The sum of the exponentials has 12 integer bits."""


def lower_softmax(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    steps = 1 << 16 if result.dtype == "int16" else 1 << 8
    operator.require_output_grid(steps, -steps // 2)
    operator.require(source.shape == result.shape, "its input and output differ in shape")
    classes = source.shape[-1]
    operator.require(classes <= MOST_CLASSES, f"it has more than {MOST_CLASSES} classes")
    multiplier, shift = fixed.split_scale(
        min(operator.options.beta * source.scale * 2**26, fixed.ONE)
    )  # to Q5.26
    operator.require(multiplier > 0 and shift >= 0, "its beta or its input's scale is too small")
    below_best = np.arange(min(255, (31 << 26) >> shift) + 1)
    exponentials = fixed.exp_of_negative(fixed.rescale(-below_best, multiplier, shift), integer_bits=5)
    exponentials = np.trim_zeros(exponentials, "b")
    rows = source.size // classes
    return Kernel(
        operator,
        "softmax",
        {
            "rows": rows,
            "classes": classes,
            **({"wide": True} if result.dtype == "int16" else {}),
            "known": len(exponentials),
            "exponentials": exponentials.astype(np.int32),
        },
        (source,),
        *_costs(source.size, rows),
        lead=result.nbytes - source.nbytes,
    )


def _costs(size: int, rows: int) -> Costs:
    return Costs(Cost(40 * size + 100 * rows, 380), Cost(95 * size + 450 * rows, 620))
