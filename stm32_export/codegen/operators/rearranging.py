"""Operators that pick among one tensor's values: reshapes, transposes, slices, tiling and resizing."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Costs, Kernel
from stm32_export.codegen.operators.loops import nested_loops
from stm32_export.codegen.operators.movement import copy_cost

WRONG_SHAPE = "its output's shape does not follow from its input's"


def lower_reshape(operator: Operator) -> None:
    operator.require(operator.inputs[0].size == operator.output.size, "it changes the number of values")


def by_strides(
    pick: Callable[[Operator, np.ndarray], np.ndarray], source: int = 0
) -> Callable[[Operator], Kernel | None]:
    """`pick` does to a NumPy array what the operator does, and the view that it returns says what to copy."""

    def lower(operator: Operator) -> Kernel | None:
        whole = np.empty(operator.inputs[source].shape, np.int8)
        view = pick(operator, whole)
        operator.require(view.size == operator.output.size, WRONG_SHAPE)
        if view.size == whole.size and view.flags.c_contiguous:
            return None
        start = view.ctypes.data - whole.ctypes.data
        counts, strides = nested_loops(operator, 5, view)
        steps = [stride for count, stride in zip(counts, strides, strict=True) if count > 1]
        in_order = all(outer > inner for outer, inner in pairwise([*steps, 0]))
        runs = view.size // counts[-1]
        per_byte = copy_cost(start, counts[-1], *strides[:-1]) if strides[-1] == 1 else 4
        return Kernel(
            operator,
            "strided",
            {"start": start, "counts": counts, "strides": strides},
            (operator.inputs[source],),
            *_strided_costs(per_byte * view.size, runs),
            lead=0 if in_order else None,
        )

    return lower


def _strided_costs(copying: int, runs: int) -> Costs:
    return Costs(Cost(copying + 8 * runs, 160), Cost(1.3 * copying + 12 * runs, 160))


def transpose(operator: Operator, values: np.ndarray) -> np.ndarray:
    return values.transpose(operator.setting(1))


def tile(operator: Operator, values: np.ndarray) -> np.ndarray:
    """Each axis gains one before it, along which the values repeat."""
    shape = np.stack([operator.setting(1), values.shape], axis=1).ravel()
    return np.broadcast_to(np.expand_dims(values, tuple(range(0, len(shape), 2))), shape)


def plain_slice(operator: Operator, values: np.ndarray) -> np.ndarray:
    spans = zip(operator.setting(1), operator.setting(2), strict=True)
    return values[tuple(slice(start, None if length < 0 else start + length) for start, length in spans)]


def strided_slice(operator: Operator, values: np.ndarray) -> np.ndarray:
    """Python's indexing, with a bit in a mask for each `:`, `...`, `None` and single index."""
    options = operator.options
    index: list[Any] = []
    for place, (start, stop, step) in enumerate(zip(*map(operator.setting, (1, 2, 3)), strict=True)):
        bit = 1 << place
        if options.ellipsisMask & bit:
            index.append(...)
        elif options.newAxisMask & bit:
            index.append(None)
        elif options.shrinkAxisMask & bit:
            index.append(slice(start, start + 1 or None))
        else:
            stop += start if options.offset else 0
            first, end = None if options.beginMask & bit else start, None if options.endMask & bit else stop
            index.append(slice(first, end, step))
    return values[tuple(index)]


def split(operator: Operator, values: np.ndarray) -> np.ndarray:
    return _equal_part(operator, values, operator.options.numSplits, operator.setting(0).item())


def unpack(operator: Operator, values: np.ndarray) -> np.ndarray:
    return _equal_part(operator, values, operator.options.num, operator.options.axis)


def _equal_part(operator: Operator, values: np.ndarray, parts: int, axis: int) -> np.ndarray:
    length = values.shape[axis] // parts
    return np.split(values, [operator.part * length, (operator.part + 1) * length], axis)[1]


def split_by_lengths(operator: Operator, values: np.ndarray) -> np.ndarray:
    lengths, axis = operator.setting(1), operator.setting(2).item()
    lengths[lengths < 0] = values.shape[axis] - lengths[lengths >= 0].sum()
    return np.split(values, lengths.cumsum(), axis)[operator.part]


def lower_resize(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    batch, height, width, channels = source.shape
    operator.require(result.shape == (batch, *operator.setting(1), channels), WRONG_SHAPE)
    rows = _nearest(operator, height, result.shape[1]) + height * np.arange(batch)[:, None]
    rows, columns = rows.ravel() * width * channels, _nearest(operator, width, result.shape[2]) * channels
    pixels, row_bytes = len(rows) * len(columns), len(columns) * channels
    return Kernel(
        operator,
        "resize",
        {
            "height": len(rows),
            "width": len(columns),
            "channels": channels,
            "rows": rows.astype(np.int32),
            "columns": columns.astype(np.int32),
        },
        (source,),
        *_resize_costs(pixels, channels),
        lead=int((row_bytes * np.arange(1, len(rows) + 1) - rows).max()),
    )


def _resize_costs(pixels: int, channels: int) -> Costs:
    copying = copy_cost(channels) * pixels * channels
    return Costs(Cost(copying + 12 * pixels, 160), Cost(1.3 * copying + 18 * pixels, 160))


def _nearest(operator: Operator, before: int, after: int) -> np.ndarray:
    """The input position of each output along one axis. TFLite finds it in float32."""
    corners, centres = operator.options.alignCorners, operator.options.halfPixelCenters
    ends = int(corners and after > 1)
    places = np.arange(after, dtype=np.float32) + np.float32(0.5 * centres)
    places *= np.float32(before - ends) / np.float32(after - ends)
    return np.minimum((places.astype(np.float64) + 0.5 * corners).astype(np.int64), before - 1)
