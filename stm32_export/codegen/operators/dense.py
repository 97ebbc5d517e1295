"""A matrix times one vector, four rows at a time."""

import math

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.helium import products as helium
from stm32_export.codegen.kernel import Cost, Costs, Kernel, Routine
from stm32_export.codegen.requantization import Filters
from stm32_export.codegen.weights import Form, Pairing

LOOP_DEPTH = 32
INPUT_COSTS = {Form.SUMMED: (3.5, 5), Form.BYTES: (4.5, 6), Form.GRID: (4.5, 5.5), Form.TABLE: (6.25, 7.25)}
"""The instructions and the cycles for one input of four filters."""


def dense(operator: Operator, filters: Filters) -> Kernel:
    outputs, inputs = filters.weights.shape
    weights = np.pad(filters.weights, ((0, -outputs % 4), (0, -inputs % 4)))
    groups, depth = len(weights) // 4, weights.shape[1]
    whole = inputs - inputs % 4  # SXTB16 takes a whole word's even bytes, then its odd ones
    order = [*np.arange(whole).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel(), *range(whole, depth)]
    by_twos = weights[:, order].reshape(groups, 2, 2, depth // 2, 2).transpose(2, 0, 3, 1, 4)
    pairing = Pairing.of(filters.weights)
    stream = pairing.join(*by_twos.reshape(2, groups, -1))

    per_channel = bool(np.ptp(filters.multipliers) or np.ptp(filters.shifts))
    scales = slice(None if per_channel else 1)
    return Kernel(
        operator,
        "dense",
        {
            "inputs": inputs,
            "outputs": outputs,
            **pairing.fields,
            "per_channel": per_channel,
            "levels": filters.levels,
            "weights": stream,
            "bias": filters.bias.astype(np.int32),
            "multipliers": filters.multipliers[scales].astype(np.int32),
            "shifts": filters.shifts[scales].astype(np.int8),
            "multiply": _routine(depth, pairing),
        },
        operator.inputs[:1],
        *_costs(depth, outputs, pairing, per_channel),
        macs=filters.weights.size,
        lead=-inputs,  # the input is in the scratch before any output is stored
        scratch_bytes=pairing.table_bytes + 2 * depth,
        scratch_lead=pairing.table_bytes + depth,
        weight_bits=pairing.bits,
        helium=helium.dense(filters),
    )


def _routine(depth: int, pairing: Pairing) -> Routine:
    turns, head = divmod(depth, LOOP_DEPTH)
    per_input, _ = INPUT_COSTS[pairing.form]
    return Routine(
        "multiply_vector",
        {"head": head, "turns": turns, "body": LOOP_DEPTH, **pairing.parameters},
        code_bytes=math.ceil(3.8 * per_input * (head + LOOP_DEPTH * bool(turns))) + 64,
    )


def _costs(depth: int, outputs: int, pairing: Pairing, per_channel: bool) -> Costs:
    groups, turns = math.ceil(outputs / 4), depth // LOOP_DEPTH
    per_input, input_cycles = INPUT_COSTS[pairing.form]
    others = outputs * (18 + 8 * per_channel) + 1.6 * depth + 0.9 * pairing.table_bytes
    dsp = Cost(
        instructions=groups * (per_input * depth + 2 * turns + 24) + others,
        code_bytes=320 + 200 * bool(pairing.table_bytes),
        modelled_cycles=groups * (input_cycles * depth + 4 * turns + 52) + 1.4 * others,
    )
    portable = groups * (28 + 2 * pairing.unpacking) * depth + 100 * outputs + 4 * depth
    return Costs(dsp, Cost(portable, 560 + 300 * (pairing.bits == 4)))
