"""PAD, CONCATENATION and PACK, which lay their inputs into a larger tensor."""

import math

import numpy as np

from stm32_export.codegen.graph import Operator
from stm32_export.codegen.kernel import Cost, Costs, Kernel


def copy_cost(*lengths: int) -> int:
    """Instructions a byte. Whole words go at once."""
    return 4 if any(length % 4 for length in lengths) else 1


def pad_amounts(operator: Operator) -> np.ndarray:
    """Before and after, for each axis."""
    source, result = operator.inputs[0], operator.output
    amounts = operator.setting(1)
    operator.require(
        amounts.shape == (len(source.shape), 2) and amounts.min() >= 0, "its amounts are not valid"
    )
    padded = tuple(source.shape + amounts.sum(axis=1))
    operator.require(padded == result.shape, "its output's shape does not follow from its input's")
    operator.require(result.quantized_like(source), "it changes the scale or zero point")
    return amounts


def lower_pad(operator: Operator) -> Kernel:
    source, result = operator.inputs[0], operator.output
    axes = [
        (size, *amounts) for size, amounts in zip(source.shape, pad_amounts(operator).tolist(), strict=True)
    ]
    while len(axes) > 1 and axes[-1][1:] == (0, 0):  # longer runs copy faster
        inner = axes.pop()[0]
        axes[-1] = tuple(inner * count for count in axes[-1])
    axes = [axis for axis in axes if axis != (1, 0, 0)]
    operator.require(len(axes) <= 4, "it has more than four dimensions")
    sizes, before, after = zip(*[(1, 0, 0)] * (4 - len(axes)), *axes, strict=True)
    runs = source.size // sizes[3]
    return Kernel(
        operator,
        "pad",
        {"sizes": sizes, "before": before, "after": after, "value": result.zero_point},
        (source,),
        *_pad_costs(copy_cost(sizes[3], before[3], after[3]) * result.size, runs),
        lead=result.size - source.size,
    )


def _pad_costs(copying: int, runs: int) -> Costs:
    return Costs(Cost(copying + 30 * runs, 350), Cost(1.2 * copying + 40 * runs, 350))


def lower_concatenation(operator: Operator) -> Kernel:
    operator.require(not operator.options.fusedActivationFunction, "it has a fused activation")
    axis, tensors = _joining_axis(operator), (*operator.inputs, operator.output)
    return _joined(operator, axis, {part.shape[:axis] + part.shape[axis + 1 :] for part in tensors})


def lower_pack(operator: Operator) -> Kernel:
    """A concatenation along a new axis."""
    axis, shape = _joining_axis(operator), operator.output.shape
    return _joined(
        operator, axis, {shape[:axis] + shape[axis + 1 :], *(part.shape for part in operator.inputs)}
    )


def _joining_axis(operator: Operator) -> int:
    axis, rank = operator.options.axis, len(operator.output.shape)
    operator.require(-rank <= axis < rank, "it names an axis that its inputs lack")
    return axis % rank


def _joined(operator: Operator, axis: int, other_axes: set[tuple[int, ...]]) -> Kernel:
    """`other_axes` has the shape of each input and of the output, without `axis`."""
    result = operator.output
    fitting = len(other_axes) == 1 and sum(part.size for part in operator.inputs) == result.size
    operator.require(fitting, "its output's shape does not follow from its inputs'")
    alike = all(result.quantized_like(part) for part in operator.inputs)
    operator.require(alike, "its inputs and output differ in scale or zero point")
    rounds, parts = math.prod(result.shape[:axis]), len(operator.inputs)
    lengths = np.array([part.size // rounds for part in operator.inputs], np.int32)
    return Kernel(
        operator,
        "concatenate",
        {"rounds": rounds, "parts": parts, "lengths": lengths},
        operator.inputs,
        *_joining_costs(copy_cost(*lengths) * result.size, rounds, parts),
    )


def _joining_costs(copying: int, rounds: int, parts: int) -> Costs:
    runs, code_bytes = rounds * parts, 160 + 16 * parts
    return Costs(Cost(copying + 12 * runs, code_bytes), Cost(1.2 * copying + 18 * runs, code_bytes))
