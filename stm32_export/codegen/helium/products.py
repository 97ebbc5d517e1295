"""Convolutions and dense layers: one or two pixels by four filters, sixteen weights an instruction."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from stm32_export.codegen.helium.scales import Scaling, lane_constants, narrowing_instructions, words
from stm32_export.codegen.kernel import Cost, Helium, Routine
from stm32_export.codegen.packing import WORD, round_up
from stm32_export.codegen.requantization import Filters
from stm32_export.codegen.weights import GRID, codes_of, palette
from stm32_export.codegen.window import Window

VECTOR = 16
GROUP = 4
"""Filters at a time. With two pixels, their sums fill the eight registers that VMLADAV can write."""
UNROLLED_STEPS, LOOP_STEPS = 9, 4
MOST_COLUMNS = 8
MOST_GATHERED = 20
"""Vectors of a window that a routine copies with no loop."""


@dataclass(frozen=True)
class Products:
    """The shape of helium_multiply.s.j2. A filter's depth goes in steps of a vector, a short one first."""

    pixels: int
    depth: int
    filters: int
    form: str
    """BYTES; GRID, for four bits that are the weight's own; or TABLE, for four that index its values."""
    step_bits: int
    """On the grid, a weight is its code shifted left by this."""
    scaling: Scaling

    @property
    def steps(self) -> list[int]:
        rest = self.depth % VECTOR
        return [rest] * bool(rest) + [VECTOR] * (self.depth // VECTOR)

    @property
    def holds_pixels(self) -> bool:
        """Whether the pixels stay in registers from one group of filters to the next."""
        return len(self.steps) * self.pixels <= (4 if self.form == "BYTES" else 3)

    @property
    def body(self) -> int:
        """Steps in a turn of the loop over the depth."""
        return LOOP_STEPS * (3 - self.pixels)

    @property
    def turns(self) -> int:
        return (len(self.steps) - 1) // self.body if len(self.steps) > UNROLLED_STEPS else 0

    def routine(self) -> Routine:
        unrolled = len(self.steps) - self.body * max(0, self.turns - 1)
        instructions = unrolled * self._step_instructions + self._finish_instructions + 26
        return Routine("helium_multiply", {"shape": self}, code_bytes=4 * instructions)

    def cost(self, tiles: float, calls: float) -> Cost:
        """Of so many times one or two pixels by all the filters."""
        loop = 2 * self.turns + 3 * bool(self.turns)
        group = len(self.steps) * self._step_instructions + self._finish_instructions + loop
        # Two vector instructions overlap only in different pipelines, and most of these multiply.
        multiplying = 2 * GROUP * self.pixels * len(self.steps)
        stepping = max(multiplying, 2 * (self._step_instructions * len(self.steps) - multiplying // 2))
        if self.form != "BYTES":
            stepping = (self._step_instructions + 2 + 60 * (self.form == "TABLE")) * len(self.steps)
        group_cycles = stepping + 1.25 * self._finish_instructions + 2 * loop
        groups, start = math.ceil(self.filters / GROUP), 9 + self.holds_pixels * self.pixels * len(self.steps)
        return Cost(
            instructions=tiles * (groups * group + start) + 14 * calls,
            code_bytes=0,
            modelled_cycles=tiles * (groups * group_cycles + start + 5) + 50 * calls,
        )

    @property
    def _step_instructions(self) -> int:
        weights = {"BYTES": 4, "GRID": 6, "TABLE": 10}[self.form]
        return weights + self.pixels * (GROUP + (not self.holds_pixels))

    @property
    def _finish_instructions(self) -> int:
        """All of a group but its steps."""
        masking = bool(self.depth % VECTOR) * (not self.holds_pixels) + 3 * bool(self.filters % GROUP)
        rewinding = self.pixels * (len(self.steps) > 8)
        scaling = self.scaling.instructions(self.pixels) + self.pixels * (self.form == "GRID")
        storing = narrowing_instructions(self.scaling.levels) + (3 if self.pixels == 2 else 0)
        return 2 * self.pixels + scaling + storing + masking + rewinding + 2


def _products(filters: Filters, pixels: int, may_pad: bool) -> tuple[Products, np.ndarray]:
    """The routine's shape and its constants. If it `may_pad`, each pixel starts at a whole word."""
    count, depth = filters.weights.shape
    values = palette(filters.weights)
    form, step_bits = "BYTES" if values is None else "TABLE", 0
    for bits in range(5):
        if values is not None and np.isin(values, GRID << bits).all() and depth < 1 << 17:
            form, step_bits, values = "GRID", bits, GRID << bits
    if may_pad and (values is None or 0 in values):
        depth = round_up(depth, WORD)
    shape = Products(pixels, depth, count, form, step_bits, Scaling.of(filters))

    channels = np.minimum(np.arange(round_up(count, GROUP)), count - 1).reshape(-1, GROUP)
    weights = np.pad(filters.weights, ((0, 0), (0, depth - filters.weights.shape[1])))[channels]
    if values is not None:
        codes = codes_of(weights, values)
        weights = codes[:, 0::2] | codes[:, 1::2] << 4
    short, whole = np.split(weights.astype(np.int8), [depth % VECTOR], axis=2)
    short = np.pad(short, ((0, 0), (0, 0), (0, -depth % WORD)))
    whole = whole.reshape(*whole.shape[:2], -1, VECTOR).swapaxes(1, 2)
    stream = words(short, whole, lane_constants(filters, channels)).ravel()
    if values is not None and form == "TABLE":
        stream = np.concatenate([values.astype(np.int8).view("<u4"), stream])
    return shape, stream


def dense(filters: Filters) -> Helium:
    shape, stream = _products(filters, pixels=1, may_pad=True)
    inputs = filters.weights.shape[1]
    copying = Cost(3 * math.ceil(inputs / VECTOR) + 12, 70)
    fields = {"inputs": inputs, "filters": stream, "multiply": shape.routine()}
    return Helium("helium_dense", fields, shape.cost(1, 1) + copying, uses_scratch=True)


def pointwise(window: Window, filters: Filters, pixels: int) -> Helium:
    """It reads its input where that lies, and stores the output of so many `pixels` as it goes."""
    shape, stream = _products(filters, pixels, may_pad=False)
    fields = {"row_pixels": window.x.output, "filters": stream, "multiply": shape.routine()}
    cost = shape.cost(math.ceil(window.pixels / pixels), 1) + Cost(6, 50)
    return Helium("helium_pointwise", fields, cost)


def grouped(window: Window, filters: Filters, groups: int, fields: dict[str, Any]) -> Helium | None:
    """For a layer that has no scratch. `fields` are those of grouped_conv.h, which has a loop for Helium."""
    if groups == 1 and window.is_pointwise:
        # Its lead allows two pixels at once only if all of both is read before any output is stored.
        return pointwise(window, filters, pixels=2 if window.out_channels <= GROUP else 1)
    depth = window.in_channels // groups
    if depth < 4 or "values" in fields:
        return None
    inside = window.out_channels * int(window.y.taps_inside.sum() * window.x.taps_inside.sum())
    padded = window.outputs * window.taps - inside
    instructions = inside * (4 * math.ceil(depth / VECTOR) + 14) + padded * 4 * depth + 40 * window.outputs
    return Helium("grouped_conv", fields, Cost(instructions, 550))


def gathered(window: Window, filters: Filters, padding: int, scratch_bytes: int) -> Helium:
    """It first copies the windows of a few pixels into its scratch, as columns."""
    shape, stream = _products(filters, pixels=2, may_pad=True)
    columns = min(scratch_bytes // shape.depth // 2 * 2, MOST_COLUMNS)
    fields = {"window": window, "padding": padding, "depth": shape.depth, "columns": columns}
    fields |= {"filters": stream, "multiply": shape.routine()}

    y, x, channels = window.y, window.x, window.in_channels
    starts = [row * y.dilation * x.input * channels for row in range(y.taps)]
    run = x.taps * channels
    if x.dilation > 1:
        starts, run = (
            [start + tap * x.dilation * channels for start in starts for tap in range(x.taps)],
            channels,
        )
    elif x.taps == x.input and y.dilation == 1:
        starts, run = [0], run * y.taps
    vectors, copying = len(starts) * math.ceil(run / VECTOR), 0
    if vectors <= MOST_GATHERED and y.inside.any() and x.inside.any():
        copying = 2 * vectors + len(starts) * (1 + (run < VECTOR)) + 3
        parameters = {"starts": starts, "run": run, "step": x.stride * channels, "depth": shape.depth}
        fields["gather"] = Routine("helium_gather", parameters, code_bytes=4 * copying + 12)
    cost = shape.cost(math.ceil(window.pixels / 2), window.pixels / columns)
    return Helium("helium_conv", fields, cost + _gathering_cost(window, columns, copying), uses_scratch=True)


def _gathering_cost(window: Window, columns: int, copying: int) -> Cost:
    """`copying` is the instructions for a window that lies inside the input, or 0 if loops copy those too."""
    y, x, channels = window.y, window.x, window.in_channels
    quick = int(y.inside.sum() * x.inside.sum()) if copying else 0
    calls = quick / min(columns, x.output) + (y.inside.sum() if x.output > 1 else 0)
    runs, run = (window.taps, channels) if x.dilation > 1 else (y.taps, x.taps * channels)
    filling = window.is_padded * (2 * math.ceil(window.taps * channels / VECTOR) + 4)
    looping = runs * (3 * math.ceil(run / VECTOR) + 9) + filling + 25
    instructions = (
        quick * copying + 24 * calls + (window.pixels - quick) * looping + 14 * window.pixels / columns
    )
    return Cost(instructions, 420, 1.6 * instructions)
