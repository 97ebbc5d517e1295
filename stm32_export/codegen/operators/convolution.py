"""CONV_2D: three pixels by two filters at a time, or a plain loop for the shapes that do not suit that."""

import math

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel, Records, Routine
from stm32_export.codegen.operators.dense import dense
from stm32_export.codegen.requantization import Filters, pair_weights
from stm32_export.codegen.window import Axis, Window

TILE = 3
LOOP_DEPTHS = (40, 36, 32, 28)
"""Weights of a filter in one turn of the inner loop, whose 600 bytes stay in an STM32's flash cache."""
UNROLLED_DEPTH = 64
MOST_FILTERS = 2047
"""Beyond this, a tile's third pixel is out of reach of a store's immediate offset."""


def lower_convolution(operator: Operator) -> Kernel:
    weights = operator.constant(1, "int8")
    operator.require(weights.ndim == 4, "its weights do not have four dimensions")
    count, height, width, depth = weights.shape
    window = Window.of(operator, height, width)
    groups, rest = divmod(window.in_channels, depth)
    matching = not rest and count == window.out_channels and count % groups == 0
    operator.require(matching, "its weights do not match its channels")
    filters = Filters.of(operator, weights.reshape(count, -1))
    covers_input = all(axis.taps == axis.input == axis.span and not axis.pad for axis in (window.y, window.x))
    if groups == 1 and window.pixels == 1 and covers_input:
        return dense(operator, filters)
    return convolution(operator, window, filters, groups)


def lower_fully_connected(operator: Operator) -> Kernel:
    weights = operator.constant(1, "int8")
    operator.require(weights.ndim == 2, "its weights do not have two dimensions")
    operator.require(not getattr(operator.options, "weightsFormat", 0), "its weights are shuffled")
    count, depth = weights.shape
    rows, rest = divmod(operator.inputs[0].size, depth)
    operator.require(not rest and operator.output.size == rows * count, "its weights do not match its input")
    filters = Filters.of(operator, weights)
    if rows == 1:
        return dense(operator, filters)
    pointwise = Window(Axis(1, 1, 1, 1, 1, 0), Axis(rows, rows, 1, 1, 1, 0), depth, count)
    return convolution(operator, pointwise, filters, groups=1)


def convolution(operator: Operator, window: Window, filters: Filters, groups: int) -> Kernel:
    if groups == 1 and window.pixels >= TILE and 2 <= window.out_channels <= MOST_FILTERS:
        channels = filters.folded()
        if channels is not None:
            return _tiled(operator, window, filters, channels)
    macs = window.pixels * filters.weights.size
    taps = window.outputs * window.taps
    return Kernel(
        operator,
        "grouped_conv",
        {
            "window": window,
            "groups": groups,
            "padding": operator.inputs[0].zero_point,
            "weights": filters.weights.astype(np.int8),
            "bias": filters.bias.astype(np.int32),
            "multipliers": filters.multipliers.astype(np.int32),
            "shifts": filters.shifts.astype(np.int8),
            "levels": filters.levels,
        },
        operator.inputs[:1],
        dsp=Cost(5 * macs + 7 * taps + 40 * window.outputs, 450),
        portable=Cost(8 * macs + 10 * taps + 95 * window.outputs, 550),
        macs=macs,
        lead=window.lead(),
        height=window.y.output,
        reach=window.reach,
        weight_bits=8,
    )


def _tiled(operator: Operator, window: Window, filters: Filters, channels: np.ndarray) -> Kernel:
    count, levels = window.out_channels, filters.levels
    by_words = window.in_channels % 4 == 0
    weights = np.pad(filters.weights, ((0, 0), (0, filters.weights.shape[1] % 2)))
    if by_words:  # SXTB16 takes a word's even bytes, then its odd ones
        weights = weights.reshape(count, -1, 4)[:, :, [0, 2, 1, 3]].reshape(count, -1)
    depth = weights.shape[1]
    firsts = np.minimum(np.arange(0, count, 2), count - 2)  # an odd count computes one filter twice
    pairs, summed = pair_weights(weights[firsts], weights[firsts + 1])
    pair_channels = np.stack([channels[firsts], channels[firsts + 1]], axis=1).astype(np.int32)

    # The head starts the sums and takes what the loop leaves over. The shortest code of the two wins.
    body = min(LOOP_DEPTHS, key=lambda body: body + (depth - 1) % body)
    turns = 0 if depth <= UNROLLED_DEPTH else (depth - 1) // body
    head = depth - turns * body
    per_weight = 4.25 if summed else 5
    finish = 38 + 6 * levels.signed + 18 * levels.bounds + 4 * (count % 2)
    parameters = {"head": head, "turns": turns, "body": body, "filters": count}
    routine = Routine(
        "multiply_tile",
        parameters | {"summed": summed, "levels": levels},
        code_bytes=math.ceil(3.7 * per_weight * (head + body * bool(turns))) + 4 * finish + 40,
    )

    tiles = math.ceil(window.pixels / TILE)
    gather, gather_code = _gather_cost(window)
    return Kernel(
        operator,
        "conv",
        {
            "window": window,
            "depth": depth,
            "summed": summed,
            "levels": levels,
            "padding": np.full(window.in_channels, operator.inputs[0].zero_point, np.int8),
            "pairs": Records(f"FILTER_PAIR({depth})", (pairs, pair_channels)),
            "multiply": routine,
        },
        operator.inputs[:1],
        dsp=Cost(tiles * (len(pairs) * (per_weight * depth + 3 * turns + finish) + gather + 20), gather_code),
        portable=Cost(
            tiles * (len(pairs) * ((23.5 if summed else 38) * depth + 330) + 2.5 * gather), gather_code + 1000
        ),
        macs=window.pixels * filters.weights.size,
        lead=window.lead(written=2),  # the last tile steps back over as many as two finished pixels
        scratch_bytes=2 * TILE * depth,
        height=window.y.output,
        reach=window.reach,
        tile_pixels=TILE,
        weight_bits=8,
    )


def _gather_cost(window: Window) -> tuple[float, float]:
    """The instructions that gather one tile, and the bytes of the layer's own code."""
    values = TILE * window.taps * window.in_channels
    inside = (window.y.inside[:, None] & window.x.inside).ravel()
    if window.in_channels % 4:
        edge = 1 - inside.mean()
        return 2.2 * values + 70 + edge * TILE * 12 * window.taps, 500 + 10 * min(values / TILE, 100)
    edge = 1 - np.resize(inside, (math.ceil(len(inside) / TILE), TILE)).all(axis=1).mean()
    if window.taps == 1 and not edge:
        return 1.1 * values + 20, 400
    return 1.1 * values + 70 + edge * 30 * window.taps, 1000
