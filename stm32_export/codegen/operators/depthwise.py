"""DEPTHWISE_CONV_2D: 3x3 slides along a row with its weights in registers; other sizes go tap by tap."""

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel, Records, Routine
from stm32_export.codegen.operators.convolution import convolution
from stm32_export.codegen.operators.lookup import BYTES, MOST_TABLES, lookup
from stm32_export.codegen.requantization import Filters
from stm32_export.codegen.window import Window

LOOP_OUTPUTS = 6
"""Outputs in one turn of the loop along a row. Even, since two accumulators take turns."""
LARGEST_OFFSET = 4095


def lower_depthwise(operator: Operator) -> Kernel:
    weights = operator.constant(1, "int8")
    operator.require(weights.ndim == 4 and len(weights) == 1, "its weights have the wrong shape")
    _, height, width, count = weights.shape
    window = Window.of(operator, height, width)
    matching = count == window.out_channels and count % window.in_channels == 0
    operator.require(matching, "its weights do not match its channels")
    filters = Filters.of(operator, weights.reshape(-1, count).T)
    if window.taps == 1 and _maps_pixels(window) and count <= MOST_TABLES:
        tables = [filters.output(channel, BYTES * filters.weights[channel]) for channel in range(count)]
        return lookup(operator, operator.inputs[0], np.array(tables))
    channels = filters.folded() if count == window.in_channels else None
    if channels is not None and _slides(window):
        return _sliding(operator, window, filters, channels)
    if channels is not None and count % 4 == 0:
        return _by_taps(operator, window, filters, channels)
    return convolution(operator, window, filters, groups=window.in_channels)


def _maps_pixels(window: Window) -> bool:
    same_places = all(axis.stride == 1 and axis.input == axis.output for axis in (window.y, window.x))
    return same_places and window.in_channels == window.out_channels


def _turns(window: Window) -> int:
    """Turns of the loop along a row. It leaves the last output, which may read padding, to the tail."""
    return (window.x.output - 1) // LOOP_OUTPUTS if window.x.output > 2 * LOOP_OUTPUTS else 0


def _slides(window: Window) -> bool:
    plain = all(
        axis.taps == 3 and axis.dilation == 1 and axis.stride <= 2 and max(axis.pad, axis.pad_after) <= 1
        for axis in (window.y, window.x)
    )
    unrolled = LOOP_OUTPUTS if _turns(window) else window.x.output
    in_reach = (
        unrolled * window.in_channels <= LARGEST_OFFSET and window.x.input * window.in_channels < 1 << 18
    )
    return plain and in_reach


def _sliding(operator: Operator, window: Window, filters: Filters, channels: np.ndarray) -> Kernel:
    x, y, count, levels = window.x, window.y, window.in_channels, filters.levels
    doubled = 2 * filters.weights.reshape(count, 3, 3)
    upper = doubled[:, :2].transpose(0, 2, 1)
    lower = np.insert(doubled[:, 2], 2, channels[:, 3], axis=1)
    members = (upper.astype(np.int16), *lower.T.astype(np.int16), *channels[:, :3].T.astype(np.int32))

    row, turns, padding = x.input * count, _turns(window), operator.inputs[0].zero_point
    per_column = 4 + (row > LARGEST_OFFSET) + (2 * row > LARGEST_OFFSET)
    per_output = 10 + per_column * x.stride + 3 * (levels.signed + levels.bounds)
    per_row = 8 + per_column * (3 - x.stride) - 2 * (x.pad + x.pad_after) + 5 * turns + 3 * bool(turns)
    unrolled = x.output - LOOP_OUTPUTS * max(0, turns - 1)
    routine = Routine(
        "slide_row",
        {
            "x": x,
            "channels": count,
            "turns": turns,
            "body": LOOP_OUTPUTS,
            "padding": padding,
            "levels": levels,
        },
        code_bytes=4 * per_output * unrolled + 110,
    )
    margins = (y.pad * row, y.pad_after * row)
    row_ends = (np.arange(y.output) + 1) * x.output * count
    return Kernel(
        operator,
        "depthwise_3x3",
        {
            "window": window,
            "padding": padding,
            "levels": levels,
            "filters": Records("struct filter_3x3", members),
            "slide": routine,
        },
        operator.inputs[:1],
        dsp=Cost(window.outputs * per_output + y.output * (count * per_row + 20) + sum(margins), 220),
        portable=Cost(window.outputs * 108, 720),
        macs=9 * window.outputs,
        lead=int((row_ends - y.starts * row).max()),
        margins=margins,
        height=y.output,
        reach=window.reach,
        weight_bits=8,
    )


def _by_taps(operator: Operator, window: Window, filters: Filters, channels: np.ndarray) -> Kernel:
    macs = window.taps * window.outputs
    by_word = filters.weights.reshape(-1, 4, window.taps).transpose(0, 2, 1)
    return Kernel(
        operator,
        "depthwise",
        {
            "window": window,
            "levels": filters.levels,
            "padding": np.full(4, operator.inputs[0].zero_point, np.int8),
            "weights": by_word.astype(np.int8),
            "channels": Records("struct channel", tuple(channels.T.astype(np.int32))),
        },
        operator.inputs[:1],
        dsp=Cost(4.5 * macs + 16 * window.outputs, 800),
        portable=Cost(10 * macs + 60 * window.outputs, 1000),
        macs=macs,
        lead=window.lead(),
        height=window.y.output,
        reach=window.reach,
        weight_bits=8,
    )
