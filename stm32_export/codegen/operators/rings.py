"""READ_VARIABLE, ASSIGN_VARIABLE, and the depthwise convolution that reads a delay line where it lies."""

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Kernel, Records
from stm32_export.codegen.operators.movement import copy_cost
from stm32_export.codegen.requantization import Filters
from stm32_export.codegen.window import Window

WRONG_SIZE = "its variable has another size"


def lower_read(operator: Operator) -> Kernel:
    (variable,), count = operator.inputs, operator.output.size
    assert variable.place
    ring, start = variable.place.ring, variable.place.start
    operator.require(variable.size == count, WRONG_SIZE)
    instructions = copy_cost(ring.slot_bytes, start, count) * count
    return Kernel(
        operator,
        "recall",
        {"start": start, "count": count, "ring_bytes": ring.nbytes},
        (variable,),
        dsp=Cost(instructions + 30, 180),
        portable=Cost(1.2 * instructions + 40, 180),
    )


def lower_assign(operator: Operator) -> Kernel:
    assert operator.output.place
    ring = operator.output.place.ring
    operator.require(operator.inputs[0].size == ring.slot_bytes, WRONG_SIZE)
    copies = 1 + ring.mirrored
    instructions = copies * copy_cost(ring.slot_bytes) * ring.slot_bytes
    return Kernel(
        operator,
        "remember",
        {"slot_bytes": ring.slot_bytes, "ring_bytes": ring.nbytes, "mirrored": ring.mirrored},
        operator.inputs,
        dsp=Cost(instructions + 30, 60 + 80 * copies),
        portable=Cost(1.2 * instructions + 40, 60 + 80 * copies),
    )


def filters_along_rows(operator: Operator) -> bool:
    """Whether it is one that `lower_ring_filter` takes, if its input's rows lie evenly apart."""
    if operator.kind != "DEPTHWISE_CONV_2D":
        return False
    window = Window.of(operator, *operator.inputs[1].shape[1:3])
    plain = window.x.is_single and not window.is_padded and window.in_channels == window.out_channels
    return plain and _filters(operator).folded() is not None


def lower_ring_filter(operator: Operator) -> Kernel:
    place, filters = operator.inputs[0].place, _filters(operator)
    window, folded = Window.of(operator, *operator.inputs[1].shape[1:3]), filters.folded()
    assert place and folded is not None
    ring, rows, channels = place.ring, window.y, window.out_channels
    aligned = not any(length % 4 for length in (place.start, place.pitch, ring.slot_bytes, channels))
    macs = window.outputs * window.taps
    return Kernel(
        operator,
        "ring_filter",
        {
            "start": place.start,
            "rows": rows.output,
            "row_step": rows.stride * place.pitch,
            "channels": channels,
            "taps": {
                "count": rows.taps,
                "pitch": rows.dilation * place.pitch,
                "ring_bytes": ring.nbytes,
                "aligned": aligned,
            },
            "levels": filters.levels,
            "weights": four_by_four(filters.weights).astype(np.int8),
            "scales": Records("struct channel", tuple(folded.T.astype(np.int32))),
        },
        operator.inputs[:1],
        dsp=Cost((3.3 if aligned else 5) * macs + 18 * window.outputs + 40, 520),
        portable=Cost(8 * macs + 60 * window.outputs + 80, 900),
        macs=macs,
        weight_bits=8,
    )


def four_by_four(taps: np.ndarray) -> np.ndarray:
    """From a row of taps for each channel to what `add_taps` reads: for each four channels, tap by tap."""
    return np.pad(taps, ((0, -len(taps) % 4), (0, 0))).reshape(-1, 4, taps.shape[1]).transpose(0, 2, 1)


def _filters(operator: Operator) -> Filters:
    weights = operator.constant(1, "int8")
    return Filters.of(operator, weights.reshape(-1, weights.shape[-1]).T)
