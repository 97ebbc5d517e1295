"""Turns TensorFlow's way of writing a dilated convolution back into one operator.

It pads the image and deals its pixels out to a batch of smaller ones (SPACE_TO_BATCH_ND), convolves those
without dilation, and gathers and crops the results (BATCH_TO_SPACE_ND). In one dimension, reshapes on each
side of the convolution add and remove a height of 1.
"""

from copy import copy
from dataclasses import replace

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.operators.table import RESHAPES


def fold_dilation(graph: Graph) -> Graph:
    private = graph.read_once()
    makers = {operator.output: operator for operator in graph.operators}

    def before(reader: Operator) -> list[Operator]:
        """The operator that computes its input, then any reshapes between. Nothing if others read those."""
        path = [reader]
        while path[0].inputs[0] in private and path[0].inputs[0] in makers:
            path.insert(0, makers[path[0].inputs[0]])
            if path[0].kind not in RESHAPES:
                return path[:-1]
        return []

    replacements: dict[Operator, list[Operator]] = {}
    for gather in graph.operators:
        if gather.kind != "BATCH_TO_SPACE_ND":
            continue
        second = before(gather)
        first = before(second[0]) if second and second[0].kind.endswith("CONV_2D") else []
        paired = first and first[0].kind == "SPACE_TO_BATCH_ND"
        if paired and (fused := _dilated(first[0], second[0], gather)):
            replacements |= {operator: [] for operator in first + second} | {gather: fused}
    operators = (new for old in graph.operators for new in replacements.get(old, [old]))
    return replace(graph, operators=tuple(operators))


def _dilated(deal: Operator, convolution: Operator, gather: Operator) -> list[Operator]:
    """One convolution between two reshapes, or nothing if the three do something else."""
    if any(tensor.data is None for tensor in (*deal.inputs[1:], *gather.inputs[1:])):
        return []
    block, padding = deal.setting(1), deal.setting(2) - gather.setting(2)
    options, dealt = copy(convolution.options), convolution.inputs[0]
    steps = (options.strideH, options.strideW, options.dilationHFactor, options.dilationWFactor)
    plain = set(steps) == {1} and options.padding == Padding.VALID
    untouched = _same_images(deal.output, dealt) and _same_images(convolution.output, gather.inputs[0])
    if not (plain and untouched and np.array_equal(block, gather.setting(1)) and padding.min() >= 0):
        return []

    source, result = deal.inputs[0].shape, gather.output.shape
    if len(source) == 3:
        axis = 1 if dealt.shape[1] == 1 == convolution.inputs[1].shape[1] else 2
        source, result = ((*shape[:axis], 1, *shape[axis:]) for shape in (source, result))
        block, padding = np.insert(block, axis - 1, 1), np.insert(padding, axis - 1, 0, axis=0)
    options.dilationHFactor, options.dilationWFactor = block.tolist()
    image, convolved = replace(dealt, shape=source), replace(convolution.output, shape=result)
    inputs = (image, *convolution.inputs[1:])
    return [
        _reshape(deal.inputs[0], image),
        Operator(convolution.kind, inputs, convolved, options, tuple(padding.ravel().tolist())),
        _reshape(convolved, gather.output),
    ]


def _same_images(first: Tensor, second: Tensor) -> bool:
    """Whether the reshapes between them did no more than add or remove a height or a width of 1."""
    before, after = ([side for side in tensor.shape[1:] if side > 1] for tensor in (first, second))
    return before == after and first.quantized_exactly_like(second)


def _reshape(source: Tensor, result: Tensor) -> Operator:
    return Operator("RESHAPE", (source,), result, None)
