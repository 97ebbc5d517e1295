"""A matrix times one vector, four rows at a time."""

import math

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel, Routine
from stm32_export.codegen.requantization import Filters, pair_weights

LOOP_DEPTH = 32


def dense(operator: Operator, filters: Filters) -> Kernel:
    outputs, inputs = filters.weights.shape
    weights = np.pad(filters.weights, ((0, -outputs % 4), (0, -inputs % 4)))
    groups, depth = len(weights) // 4, weights.shape[1]
    whole = inputs - inputs % 4  # SXTB16 takes a whole word's even bytes, then its odd ones
    order = [*np.arange(whole).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel(), *range(whole, depth)]
    pairs, summed = pair_weights(weights[0::2, order], weights[1::2, order])
    stream = pairs.reshape(groups, 2, depth // 2, 2).transpose(0, 2, 1, 3)

    turns, head = divmod(depth, LOOP_DEPTH)
    per_input = 3.5 if summed else 4.5
    routine = Routine(
        "multiply_vector",
        {"head": head, "turns": turns, "body": LOOP_DEPTH, "summed": summed},
        code_bytes=math.ceil(3.8 * per_input * (head + LOOP_DEPTH * bool(turns))) + 64,
    )
    per_channel = bool(np.ptp(filters.multipliers) or np.ptp(filters.shifts))
    scales = slice(None if per_channel else 1)
    return Kernel(
        operator,
        "dense",
        {
            "inputs": inputs,
            "outputs": outputs,
            "summed": summed,
            "per_channel": per_channel,
            "levels": filters.levels,
            "weights": stream.reshape(groups, -1),
            "bias": filters.bias.astype(np.int32),
            "multipliers": filters.multipliers[scales].astype(np.int32),
            "shifts": filters.shifts[scales].astype(np.int8),
            "multiply": routine,
        },
        operator.inputs[:1],
        dsp=Cost(
            groups * (per_input * depth + 2 * turns + 24) + outputs * (18 + 8 * per_channel) + 1.6 * depth,
            320,
        ),
        portable=Cost(groups * 28 * depth + 100 * outputs + 4 * depth, 560),
        macs=filters.weights.size,
        lead=-inputs,  # the input is in the scratch before any output is stored
        scratch_bytes=2 * depth,
        scratch_lead=depth,
        weight_bits=8,
    )
