"""Changes to a graph that save work and leave every output byte as it was."""

from dataclasses import replace

import numpy as np

from stm32_export.codegen.graph import Graph, Operator, Tensor
from stm32_export.codegen.operators.movement import pad_amounts
from stm32_export.codegen.operators.table import RESHAPES, RULES

WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def skip_copies(graph: Graph) -> Graph:
    """Drops a QUANTIZE or a reshape whose output is its input in every respect."""
    originals: dict[Tensor, Tensor] = {}
    for operator in graph.operators:
        source, result = operator.inputs[0], operator.output
        same = source.shape == result.shape and source.quantized_exactly_like(result)
        if same and operator.kind in (*RESHAPES, "QUANTIZE"):
            originals[result] = originals.get(source, source)
    return graph.without({op for op in graph.operators if op.output in originals}).with_tensors(originals)


def make_scales_positive(graph: Graph) -> Graph:
    """Moves the sign of a negative weight scale, as folding a BatchNorm can leave, into the weights and bias.

    TFLite rounds the product of a sum and its multiplier, which is the same with both signs changed.
    """
    return replace(graph, operators=tuple(map(_with_positive_scales, graph.operators)))


def _with_positive_scales(operator: Operator) -> Operator:
    if operator.kind not in WEIGHTED or not (operator.inputs[1].scales < 0).any():
        return operator
    source, weights, *bias = operator.inputs
    values = operator.constant(1, "int8")
    by_filter = values.T if operator.kind == "DEPTHWISE_CONV_2D" else values
    scales = np.broadcast_to(weights.scales, len(by_filter))
    # A filter with a weight of -128 has no opposite in int8. It keeps its scale, and a slower kernel.
    flipped = (scales < 0) & (by_filter.reshape(len(scales), -1).min(axis=1) > -128)
    by_filter[flipped] *= -1
    signs = np.where(flipped, -1, 1)
    weights = replace(weights, scales=scales * signs, data=values.astype(np.int8))
    bias = [replace(tensor, data=operator.constant(2, "int32").ravel() * signs) for tensor in bias]
    return replace(operator, inputs=(source, weights, *bias))


def fold_padding(graph: Graph) -> Graph:
    """Leaves a PAD of rows and columns to the convolution that reads it, which pads for nothing."""
    private = graph.read_once()
    makers = {operator.output: operator for operator in graph.operators}
    for operator in graph.operators:
        pad = makers.get(operator.inputs[0])
        if operator.kind.endswith("CONV_2D") and pad and pad.kind == "PAD" and pad.output in private:
            amounts = pad_amounts(pad)
            if len(amounts) == 4 and not amounts[[0, 3]].any() and pad.output.scale == pad.inputs[0].scale:
                inputs = (pad.inputs[0], *operator.inputs[1:])
                padding = tuple((amounts[1:3].ravel() + operator.padding).tolist())
                makers[operator.output] = replace(operator, inputs=inputs, padding=padding)
                del makers[pad.output]
    return replace(graph, operators=tuple(makers.values()))


def drop_unread_channels(graph: Graph) -> Graph:
    """Stops computing channels that the next layer multiplies by nothing but zeros.

    Weight decay and structured pruning leave them. Going backwards, each removal can expose more.
    """
    private = graph.read_once()
    operators = list(graph.operators)
    position = {operator.output: index for index, operator in enumerate(operators)}
    for last in reversed(range(len(operators))):
        kept = _channels_to_keep(operators[last])
        path = [last]
        while kept is not None and (source := operators[path[0]].inputs[0]) in private and source in position:
            path.insert(0, position[source])
            maker = operators[path[0]]
            if _mixes_channels(maker) and maker.inputs[1].shape[0] == source.shape[-1]:
                for index, narrow in zip(path, _narrowed([operators[i] for i in path], kept), strict=True):
                    operators[index], position[narrow.output] = narrow, index
                private.update(operators[index].output for index in path[:-1])
                break
            if not _keeps_channels(maker):
                break
    return replace(graph, operators=tuple(operators))


def _mixes_channels(operator: Operator) -> bool:
    """Whether each of its filters reads all of its input's last dimension."""
    if operator.kind not in ("CONV_2D", "FULLY_CONNECTED") or operator.inputs[1].dtype != "int8":
        return False
    constant = all(tensor.data is not None for tensor in operator.inputs[1:])
    return constant and operator.inputs[1].shape[-1:] == operator.inputs[0].shape[-1:]


def _keeps_channels(operator: Operator) -> bool:
    """Whether each of its channels comes from that channel of its input alone."""
    shape = operator.inputs[0].shape
    rule = RULES[operator.kind]
    if rule.options == "Reducer" and np.isin(operator.setting(1), (-1, len(shape) - 1)).any():
        return False
    return rule.by_channel and shape[-1:] == operator.output.shape[-1:]


def _channels_to_keep(reader: Operator) -> np.ndarray | None:
    """Those that it reads, made up to a multiple of four for the kernels' sake. None if that is all."""
    if not _mixes_channels(reader):
        return None
    weights = reader.constant(1, "int8")
    read = np.count_nonzero(weights.reshape(-1, weights.shape[-1]), axis=0) > 0
    count = read.sum() + -read.sum() % 4
    # A layer of nothing but zeros is not yet trained, and its footprint must hold for when it is.
    return np.sort(np.argsort(~read, kind="stable")[:count]) if 0 < count < len(read) else None


def _narrowed(path: list[Operator], kept: np.ndarray) -> list[Operator]:
    """The operators from a tensor's maker to its reader, with only these channels between them."""
    maker, *between, reader = path
    narrow = []
    source = maker.inputs[0]
    for operator in (maker, *between):
        constants = operator.inputs[1:]
        if operator is maker or operator.kind == "DEPTHWISE_CONV_2D":
            constants = tuple(_filters(tensor, kept, 0 if operator is maker else -1) for tensor in constants)
        output = replace(operator.output, shape=(*operator.output.shape[:-1], len(kept)))
        narrow.append(replace(operator, inputs=(source, *constants), output=output))
        source = output
    weights = _take(reader.inputs[1], kept, -1)
    return [*narrow, replace(reader, inputs=(source, weights, *reader.inputs[2:]))]


def _take(constant: Tensor, kept: np.ndarray, axis: int) -> Tensor:
    data = np.asarray(constant.data).take(kept, axis)
    return replace(constant, shape=data.shape, data=data)


def _filters(constant: Tensor, kept: np.ndarray, axis: int) -> Tensor:
    scales = constant.scales[kept] if len(constant.scales) > 1 else constant.scales
    return replace(_take(constant, kept, axis), scales=scales)
