"""The fewest nested loops that walk some tensors in step."""

import numpy as np

from stm32_export.codegen.graph import Operator


def nested_loops(operator: Operator, depth: int, *views: np.ndarray) -> list[tuple[int, ...]]:
    """The counts of `depth` loops, outermost first, then their strides through each of these int8 views."""
    loops: list[tuple[int, ...]] = []  # innermost first
    for count, *steps in reversed(list(zip(views[0].shape, *(view.strides for view in views), strict=True))):
        if loops and steps == [loops[-1][0] * step for step in loops[-1][1:]]:
            loops[-1] = (loops[-1][0] * count, *loops[-1][1:])
        elif count > 1:
            loops.append((count, *steps))
    operator.require(len(loops) <= depth, f"it works along more than {depth} separate runs of axes")
    unused = [(1, *[0] * len(views))] * (depth - len(loops))
    return list(zip(*unused, *reversed(loops), strict=True))
