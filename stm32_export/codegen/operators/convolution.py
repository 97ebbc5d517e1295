"""CONV_2D: three pixels by two filters at a time, or a plain loop for the shapes that do not suit that."""

import math
from dataclasses import dataclass

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.helium import products as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel, Records, Routine
from stm32_export.codegen.operators.dense import dense
from stm32_export.codegen.requantization import Filters, Levels
from stm32_export.codegen.weights import Form, Pairing, filter_by_filter
from stm32_export.codegen.window import Axis, Window

TILE = 3
LOOP_DEPTHS = (40, 36, 32, 28)
"""Weights of a filter in one turn of the inner loop, whose 600 bytes stay in an STM32's flash cache."""
UNROLLED_DEPTH = 64
WEIGHT_COSTS = {Form.SUMMED: (4.25, 6.25), Form.BYTES: (5, 7), Form.GRID: (4.75, 6.5), Form.TABLE: (5.5, 7.5)}
"""The instructions and the cycles for one weight of each of two filters, over a tile."""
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
    weights, bits = filter_by_filter(filters.weights)
    fields = {
        "window": window,
        "groups": groups,
        "padding": operator.inputs[0].zero_point,
        **weights,
        "bias": filters.bias.astype(np.int32),
        "multipliers": filters.multipliers.astype(np.int32),
        "shifts": filters.shifts.astype(np.int8),
        "levels": filters.levels,
    }
    return Kernel(
        operator,
        "grouped_conv",
        fields,
        operator.inputs[:1],
        *_grouped_costs(window, macs, bits),
        macs=macs,
        lead=window.lead(),
        height=window.y.output,
        reach=window.reach,
        weight_bits=bits,
        helium=helium.grouped(window, filters, groups, fields),
    )


def _grouped_costs(window: Window, macs: int, bits: int) -> Costs:
    taps, unpacking = window.outputs * window.taps, (bits == 4) * 6 * macs
    return Costs(
        dsp=Cost(5 * macs + unpacking + 7 * taps + 40 * window.outputs, 450),
        portable=Cost(8 * macs + 1.5 * unpacking + 10 * taps + 95 * window.outputs, 550),
    )


def _tiled(operator: Operator, window: Window, filters: Filters, folded: np.ndarray) -> Kernel:
    count, pairing = window.out_channels, Pairing.of(filters.weights)
    weights = np.pad(filters.weights, ((0, 0), (0, -filters.weights.shape[1] % (16 // pairing.bits))))
    if window.in_channels % 4 == 0:  # SXTB16 takes a word's even bytes, then its odd ones
        weights = weights.reshape(count, -1, 4)[:, :, [0, 2, 1, 3]].reshape(count, -1)
    channels, shortened = filters.records(folded, cycles=3 * math.ceil(window.pixels / TILE))
    firsts = np.minimum(np.arange(0, count, 2), count - 2)  # an odd count computes one filter twice
    pairs = pairing.join(weights[firsts], weights[firsts + 1])
    ctype = f"FILTER_PAIR({pairs.dtype}_t, {pairs.shape[1]}, {'short_' * shortened}channel)"

    tile = _Tile(weights.shape[1], count, pairing, shortened, filters.levels)
    padding, scratch_bytes = operator.inputs[0].zero_point, pairing.table_bytes + 2 * TILE * tile.depth
    return Kernel(
        operator,
        "conv",
        {
            "window": window,
            "depth": tile.depth,
            **pairing.fields,
            "shortened": shortened,
            "levels": filters.levels,
            **({"padding": np.full(window.in_channels, padding, np.int8)} if window.is_padded else {}),
            "pairs": Records(ctype, (pairs, np.stack([channels[firsts], channels[firsts + 1]], axis=1))),
            "multiply": tile.routine(),
        },
        operator.inputs[:1],
        *tile.costs(window),
        macs=window.pixels * filters.weights.size,
        lead=window.lead(written=2),  # the last tile steps back over as many as two finished pixels
        scratch_bytes=scratch_bytes,
        height=window.y.output,
        reach=window.reach,
        tile_pixels=TILE,
        weight_bits=pairing.bits,
        helium=(
            helium.pointwise(window, filters, pixels=2)
            if window.is_pointwise
            else helium.gathered(window, filters, padding, scratch_bytes)
        ),
    )


@dataclass(frozen=True)
class _Tile:
    """The work of multiply_tile.s.j2: three pixels by every pair of filters."""

    depth: int
    filters: int
    pairing: Pairing
    shortened: bool
    levels: Levels

    @property
    def body(self) -> int:
        """The head starts the sums and takes what the loop leaves over. The shortest code of the two wins."""
        return min(LOOP_DEPTHS, key=lambda body: body + (self.depth - 1) % body)

    @property
    def turns(self) -> int:
        return 0 if self.depth <= UNROLLED_DEPTH else (self.depth - 1) // self.body

    @property
    def finishing(self) -> int:
        """The instructions from a pair's six sums to its outputs."""
        levels = self.levels
        return 38 + 6 * levels.signed + 18 * levels.bounds + 4 * (self.filters % 2) + 10 * self.shortened

    def routine(self) -> Routine:
        head, (per_weight, _) = self.depth - self.turns * self.body, WEIGHT_COSTS[self.pairing.form]
        parameters = {"head": head, "turns": self.turns, "body": self.body, "filters": self.filters}
        return Routine(
            "multiply_tile",
            parameters
            | self.pairing.parameters
            | {"shortened": self.shortened, "levels": self.levels.finishing},
            code_bytes=math.ceil(3.75 * per_weight * (head + self.body * bool(self.turns)))
            + 4 * self.finishing
            + 40,
        )

    def costs(self, window: Window) -> Costs:
        tiles, pairs, pairing = math.ceil(window.pixels / TILE), math.ceil(self.filters / 2), self.pairing
        (per_weight, weight_cycles), (gather, gather_code) = WEIGHT_COSTS[pairing.form], _gather_cost(window)
        instructions = per_weight * self.depth + 3 * self.turns + self.finishing
        cycles = weight_cycles * self.depth + 6 * self.turns + self.finishing + 11 - 2 * self.shortened
        portable = ((23.5 if pairing.summed else 38) + pairing.unpacking) * self.depth + 330
        return Costs(
            dsp=Cost(
                instructions=tiles * (pairs * instructions + gather + 20),
                code_bytes=gather_code + 200 * bool(pairing.table_bytes),
                modelled_cycles=tiles * (pairs * cycles + 1.6 * gather + 45),
            ),
            portable=Cost(
                tiles * (pairs * portable + 2.5 * gather), gather_code + 1000 + 300 * (pairing.bits == 4)
            ),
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
