"""DEPTHWISE_CONV_2D: 3x3 slides along a row with its weights in registers; other sizes go block by block."""

from dataclasses import replace

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.helium import depthwise as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel, Records, Routine
from stm32_export.codegen.operators.convolution import convolution
from stm32_export.codegen.operators.depthwise_blocks import LARGEST_OFFSET, Block, blocks
from stm32_export.codegen.operators.lookup import BYTES, MOST_TABLES, lookup
from stm32_export.codegen.requantization import CYCLES_A_BYTE, Filters, Levels
from stm32_export.codegen.weights import filter_by_filter, palette
from stm32_export.codegen.window import Window

LOOP_OUTPUTS = 6
"""Outputs in one turn of the loop along a row. Even, since two accumulators take turns."""
LONGEST_ROW = 1 << 18
"""In bytes. The routines reach a few rows with two immediate offsets."""
CHANNEL_BYTES = 16
"""A `struct channel`."""


def lower_depthwise(operator: Operator) -> Kernel:
    weights = operator.constant(1, "int8")
    operator.require(weights.ndim == 4 and len(weights) == 1, "its weights have the wrong shape")
    _, height, width, count = weights.shape
    window = Window.of(operator, height, width)
    matching = count == window.out_channels and count % window.in_channels == 0
    operator.require(matching, "its weights do not match its channels")
    filters = Filters.of(operator, weights.reshape(-1, count).T)
    if window.is_pointwise and window.in_channels == count <= MOST_TABLES:
        tables = [filters.output(channel, BYTES * filters.weights[channel]) for channel in range(count)]
        return lookup(operator, operator.inputs[0], np.array(tables))
    (enlarged, _), padding = filters.enlarged(), operator.inputs[0].zero_point
    folded = enlarged.folded() if count == window.in_channels else None
    if folded is not None and _slides(window) and palette(filters.weights) is None:
        kernel = _sliding(operator, window, enlarged, folded)
        return replace(kernel, helium=helium.depthwise(window, filters, padding))
    lying = window.turned if window.x.is_single else window  # a signal is quickest as one long row
    if folded is not None and _sums_blocks(lying):
        kernel = _by_blocks(operator, lying, filters, folded)
        reach = None if window.x.is_single else kernel.reach
        return replace(kernel, reach=reach, helium=helium.depthwise(lying, filters, padding))
    return convolution(operator, window, filters, groups=window.in_channels)


def _turns(window: Window) -> int:
    """Turns of the loop along a row. It leaves the last output, which may read padding, to the tail."""
    return (window.x.output - 1) // LOOP_OUTPUTS if window.x.output > 2 * LOOP_OUTPUTS else 0


def _slides(window: Window) -> bool:
    plain = all(
        axis.taps == 3 and axis.dilation == 1 and axis.stride <= 2 and max(axis.pad, axis.pad_after) <= 1
        for axis in (window.y, window.x)
    )
    unrolled = LOOP_OUTPUTS if _turns(window) else window.x.output
    row = window.x.input * window.in_channels
    return plain and unrolled * window.in_channels <= LARGEST_OFFSET and row < LONGEST_ROW


def _sums_blocks(window: Window) -> bool:
    row_step = window.x.input * window.in_channels * window.y.dilation
    return window.y.taps_inside.min() > 0 and row_step < LONGEST_ROW


def _lead(window: Window, tops: np.ndarray) -> int:
    """Each channel goes along the whole row, so a row of output must end below the rows that it reads."""
    ends = (np.arange(window.y.output) + 1) * window.x.output
    return int((ends - tops * window.x.input).max()) * window.in_channels


def _filters_3x3(filters: Filters, folded: np.ndarray, rows: int) -> tuple[Records, bool]:
    """The records, and whether they are the short ones: 12 bytes less, for 8 cycles more in each row."""
    weights = filters.weights.reshape(-1, 3, 3)
    may_shorten = 8 * rows <= 12 * CYCLES_A_BYTE and np.array_equal(weights, weights.astype(np.int8))
    if may_shorten and (usual := filters.with_usual_offsets(folded)) is not None:
        small = weights[:, :2, :2], *weights[:, [0, 2, 1, 2], [2, 0, 2, 1]].T
        halves = np.array([usual[:, 3], 2 * weights[:, 2, 2]], np.int16)
        members = (*(part.astype(np.int8) for part in small), *halves, *usual[:, :2].T.astype(np.int32))
        return Records("struct short_filter_3x3", members), True
    upper = 2 * weights[:, :2].transpose(0, 2, 1)
    lower = np.insert(2 * weights[:, 2], 2, folded[:, 3], axis=1)
    members = (upper.astype(np.int16), *lower.T.astype(np.int16), *folded[:, :3].T.astype(np.int32))
    return Records("struct filter_3x3", members), False


def _sliding(operator: Operator, window: Window, filters: Filters, folded: np.ndarray) -> Kernel:
    x, y, levels, padding = window.x, window.y, filters.levels, operator.inputs[0].zero_point
    records, shortened = _filters_3x3(filters, folded, y.output)
    unrolled = x.output - LOOP_OUTPUTS * max(0, _turns(window) - 1)
    shared = {"padding": padding, "shortened": shortened, "levels": levels}
    routine = Routine(
        "slide_row",
        {"x": x, "channels": window.in_channels, "turns": _turns(window), "body": LOOP_OUTPUTS, **shared},
        code_bytes=4 * _output_instructions(window, levels) * unrolled + 110 + 44 * shortened,
    )
    row_bytes = x.input * window.in_channels
    return Kernel(
        operator,
        "depthwise_3x3",
        {"window": window, **shared, "filters": records, "slide": routine},
        operator.inputs[:1],
        *_sliding_costs(window, levels, shortened),
        macs=9 * window.outputs,
        lead=_lead(window, y.starts),
        margins=(y.pad * row_bytes, y.pad_after * row_bytes),
        height=y.output,
        reach=window.reach,
        weight_bits=8,
    )


def _column_instructions(window: Window) -> int:
    """To load three values, one above the other. A row that is out of an offset's reach takes one more."""
    row_bytes = window.x.input * window.in_channels
    return 4 + (row_bytes > LARGEST_OFFSET) + (2 * row_bytes > LARGEST_OFFSET)


def _output_instructions(window: Window, levels: Levels) -> int:
    return 10 + _column_instructions(window) * window.x.stride + 3 * (levels.signed + levels.bounds)


def _sliding_costs(window: Window, levels: Levels, shortened: bool) -> Costs:
    x, y, count, turns = window.x, window.y, window.in_channels, _turns(window)
    # For one channel's row: the instructions beside its outputs', and the stalls of its loads and branches.
    others = 8 + _column_instructions(window) * (3 - x.stride) - 2 * (x.pad + x.pad_after)
    others += 5 * turns + 3 * bool(turns) + 11 * shortened
    stalls = (3 - x.stride) * x.input + 3 * turns + 14 - 3 * shortened
    filling = (y.pad + y.pad_after) * x.input * count
    instructions = (
        window.outputs * _output_instructions(window, levels) + y.output * (count * others + 20) + filling
    )
    return Costs(
        dsp=Cost(instructions, 220, instructions + y.output * (count * stalls + 30)),
        portable=Cost(window.outputs * 108 + y.output * count * 30 * shortened, 720 + 100 * shortened),
    )


def _by_blocks(operator: Operator, window: Window, filters: Filters, folded: np.ndarray) -> Kernel:
    x, y, count, levels = window.x, window.y, window.in_channels, filters.levels
    padding, row = operator.inputs[0].zero_point, blocks(x, count)
    weights, bits = filter_by_filter(filters.weights)
    enlarged, gains = filters.enlarged()
    channels, shortened = enlarged.records(folded, cycles=4 * y.output)
    routine = Routine(
        "slide_taps",
        {
            "x": x,
            "channels": count,
            "row_step": x.input * count * y.dilation,
            "blocks": row,
            "padding": padding,
            "levels": levels,
        },
        code_bytes=sum(4 * (block.instructions + _finishing(levels) * block.outputs) + 48 for block, _ in row)
        + 16,
    )
    return Kernel(
        operator,
        "depthwise",
        {
            "window": window,
            "padding": padding,
            "shortened": shortened,
            "levels": levels,
            **weights,
            **({"gains": gains.astype(np.uint8)} if gains.max() > 1 else {}),
            "channels": Records(f"struct {'short_' * shortened}channel", tuple(channels.T)),
            "slide": routine,
        },
        operator.inputs[:1],
        *_block_costs(window, row, levels, bits),
        macs=window.taps * window.outputs,
        lead=_lead(window, y.starts.clip(min=0)),
        scratch_bytes=CHANNEL_BYTES + 2 * y.taps * (x.taps + x.taps % 2),
        height=y.output,
        reach=window.reach,
        weight_bits=bits,
    )


def _finishing(levels: Levels) -> int:
    """The instructions from a block's sum to its output."""
    return 6 + levels.signed + 3 * levels.bounds


def _block_costs(window: Window, row: list[tuple[Block, int]], levels: Levels, bits: int) -> Costs:
    x, y, count = window.x, window.y, window.in_channels
    # For one channel. A filter's rows that lie in the padding are only summed.
    rows, each = int(y.taps_inside.sum()), sum(repeats for _, repeats in row)
    widening = y.output * (y.taps * (x.taps * (2 if bits == 8 else 7) + 5) + 35)
    instructions = rows * sum(block.instructions * repeats for block, repeats in row)
    instructions += y.output * (_finishing(levels) * x.output + 9 * each) + widening
    stalls = rows * sum((block.loads + (x.taps + 1) // 2 + 3) * repeats for block, repeats in row)
    stalls += y.output * (11 * each + 24) + widening // 2
    portable = rows * x.output * (9 * x.taps + 15) + 2 * widening
    return Costs(
        dsp=Cost(
            count * instructions, 350 + 5 * (12 - bits) * min(x.taps, 9), count * (instructions + stalls)
        ),
        portable=Cost(count * portable + 60 * window.outputs, 1200),
    )
