"""UNIDIRECTIONAL_SEQUENCE_LSTM, in the one integer form that TFLite Micro runs on int8."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation

from stm32_export.codegen.graph import Operator, Tensor
from stm32_export.codegen.kernel import Cost, Kernel
from stm32_export.codegen.operators.converting import scale_fields

GATE_SCALE, FRACTION_SCALE = 2.0**-12, 2.0**-15
"""Of a gate before and after its activation."""

# TFLite's table of the logistic function was fitted for interpolation. Here it is one above the nearest.
# fmt: off
_RAISED = [
    4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40, 41, 43,
    44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255,
]
# fmt: on
LOGISTIC = np.rint(65536 / (1 + np.exp(-np.arange(256) / 24))).astype(np.uint16)
LOGISTIC[_RAISED] += 1


def lower_lstm(operator: Operator) -> Kernel:
    source, *constants, hidden, cells = operator.inputs
    result, options = operator.output, operator.options
    plain = [len(tensor.shape) for tensor in constants] == [2] * 8 + [1] * 4 and hidden.place and cells.place
    operator.require(plain, "it has peepholes, a projection, layer normalization or coupled gates")
    operator.require(options.fusedActivationFunction == Activation.TANH, "its activation is not tanh")
    types = (hidden.dtype, cells.dtype, len(hidden.scales), len(cells.scales))
    operator.require(types == ("int8", "int16", 1, 1), "its state is not of int8 values and int16 cells")
    symmetric = all(len(tensor.scales) == 1 and not tensor.zero_point for tensor in constants[:8])
    operator.require(symmetric, "its weights need one scale each, and the zero point 0")

    steps, batches, inputs = source.shape if options.timeMajor else np.take(source.shape, [1, 0, 2]).tolist()
    units = result.shape[-1]
    shapes = [(units, inputs)] * 4 + [(units, units)] * 4 + [(units,)] * 4
    sizes = (hidden.size, cells.size, result.size) == (
        batches * units,
        batches * units,
        steps * batches * units,
    )
    fitting = sizes and [tensor.shape for tensor in constants] == shapes
    operator.require(fitting, "its weights do not match its input, its output or its state")
    cell_bits = -round(math.log2(cells.scale))
    operator.require(0 <= cell_bits <= 30, "its cells' scale is out of range")
    clip = min(int(options.cellClip / cells.scale), 32767)
    cell_low, cell_high = (-clip, clip) if options.cellClip > 0 else (-32768, 32767)

    # Each is units x gates x weights.
    by_input, by_hidden = (
        np.stack([operator.constant(first + gate, "int8") for gate in range(4)], axis=1) for first in (1, 5)
    )
    bias = np.stack([operator.constant(9 + gate, "int32") for gate in range(4)], axis=1)
    biases = [bias - source.zero_point * by_input.sum(axis=2), -hidden.zero_point * by_hidden.sum(axis=2)]
    rows = [np.pad(part, ((0, 0), (0, 0), (0, -part.shape[2] % 4))) for part in (by_input, by_hidden)]
    weights = np.hstack([part.reshape(units, -1) for part in rows])
    turns = batches * steps
    return Kernel(
        operator,
        "lstm",
        {
            "batches": batches,
            "steps": steps,
            "time_major": options.timeMajor,
            "inputs": inputs,
            "units": units,
            "zero_point": hidden.zero_point,
            "cell_bits": cell_bits,
            "cell_low": cell_low,
            "cell_high": cell_high,
            "from_input": _gate_scales(operator, source, constants[:4]),
            "from_hidden": _gate_scales(operator, hidden, constants[4:8]),
            "kept": scale_fields(operator, FRACTION_SCALE),
            "added": scale_fields(operator, FRACTION_SCALE**2 / cells.scale),
            "to_hidden": scale_fields(operator, FRACTION_SCALE**2 / hidden.scale),
            "weights": weights.astype(np.int8),
            "bias": np.hstack(biases).astype(np.int32),
            "logistic": LOGISTIC,
        },
        (source, hidden, cells),
        dsp=Cost(turns * (1.6 * weights.size + 300 * units + inputs + 60), 2600),
        portable=Cost(turns * (6.5 * weights.size + 860 * units + inputs + 90), 2400),
        macs=turns * (by_input.size + by_hidden.size),
        scratch_bytes=weights.shape[1] // 4,
        weight_bits=8,
    )


def _gate_scales(operator: Operator, values: Tensor, gates: list[Tensor]) -> list[tuple[int, int]]:
    return [scale_fields(operator, values.scale * weights.scale / GATE_SCALE) for weights in gates]
