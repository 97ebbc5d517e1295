"""SVDF. TFLite Micro shifts all of its memory on each step, and we turn a ring."""

from dataclasses import replace

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.operators.converting import scale_fields
from stm32_export.codegen.operators.rings import four_by_four
from stm32_export.codegen.packing import round_up
from stm32_export.codegen.state import Place, Ring


def lower_svdf(operator: Operator) -> Kernel:
    """As in TFLite Micro, a fused activation is left to the output's range."""
    source, by_feature, by_time, *biases, memory = operator.inputs
    result, rank = operator.output, operator.options.rank
    features, taps = operator.constant(1, "int8"), operator.constant(2, "int16", "int8")
    operator.require(memory.place and memory.dtype == by_time.dtype, "its memory is not of its weights' type")
    (filters, inputs), count = features.shape, taps.shape[1]
    batches, units = source.size // inputs, filters // rank
    bias = operator.constant(3, "int32").ravel() if biases else np.zeros(units, int)
    sizes = (source.size, result.size, memory.size, len(taps), len(bias), units * rank)
    expected = (batches * inputs, batches * units, batches * filters * count, filters, units, filters)
    operator.require(sizes == expected, "its weights do not match its input, its output or its memory")
    single = all(len(tensor.scales) == 1 for tensor in (by_feature, by_time, memory))
    operator.require(single, "its weights and its memory need one scale each")

    wide = memory.dtype == "int16"
    slot_bytes = batches * round_up(filters, 4) << wide
    ring = Ring(np.full(count * slot_bytes, 0 if wide else memory.zero_point, np.int8), slot_bytes)
    features = np.pad(features, ((0, -filters % 4), (0, -inputs % 4)))
    return Kernel(
        operator,
        "svdf",
        {
            "batches": batches,
            "inputs": inputs,
            "filters": filters,
            "rank": rank,
            "feature_zero_point": memory.zero_point,
            "zero_point": result.zero_point,
            "taps": {
                "count": count,
                "pitch": slot_bytes,
                "ring_bytes": ring.nbytes,
                "wide": wide,
                "aligned": 1,
            },
            "to_feature": scale_fields(operator, source.scale * by_feature.scale / memory.scale),
            "to_output": scale_fields(operator, memory.scale * by_time.scale / result.scale),
            "feature_weights": features.astype(np.int8),
            "feature_bias": (-source.zero_point * features.sum(axis=1)).astype(np.int32),
            "time_weights": four_by_four(taps).astype(by_time.dtype),
            "bias": (bias - memory.zero_point * taps.reshape(units, -1).sum(axis=1)).astype(np.int32),
        },
        (source, replace(memory, place=Place(ring))),
        dsp=Cost(batches * (1.6 * features.size + 3 * taps.size + 45 * filters + inputs), 1200),
        portable=Cost(batches * (6.5 * features.size + 8 * taps.size + 190 * filters + inputs), 1500),
        macs=batches * filters * (inputs + count),
        scratch_bytes=features.shape[1],
        weight_bits=8,
    )
