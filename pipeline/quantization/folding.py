"""Rewrites that leave fewer operators, and fewer roundings, without changing the float result.

A rule looks at one node and gives its replacement, or None. `readers` counts who reads each node:
one that something else reads too must keep its value.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeline.quantization.graph import WEIGHTED, Node, as_conv, count_readers, in_order, reshaped

Readers = Counter[Node]
Rule = Callable[[Node, Readers], Node | None]


def fold(output: Node) -> Node:
    """The same function with no `affine` left. The graph that was passed is used up."""
    passes: list[list[Rule]] = [
        [_merge_affines, _scale_before_clamp, _find_hard_swish],
        [_drop_idle_padding, _pad_inside_conv, _pool_as_mean, _gate_as_image, _merge_reshapes],
        [_merge_affines, _fold_backward],
        [_merge_affines, _fold_forward, _postpone_affine],
        [_affine_as_depthwise, _merge_reshapes, _fuse_clamp],
    ]
    for rules in passes:
        while rewritten := _rewrite_once(output, rules):
            output = rewritten
    return output


def _rewrite_once(output: Node, rules: list[Rule]) -> Node | None:
    nodes = in_order(output)
    readers = count_readers(nodes)
    for node in nodes[1:]:
        for rule in rules:
            if new := rule(node, readers):
                for reader in nodes:
                    reader.inputs = [new if source is node else source for source in reader.inputs]
                return new if node is output else output
    return None


def _is_affine(node: Node, gain: float, bias: float) -> bool:
    return node.op == "affine" and np.allclose(node.gain, gain, atol=0) and np.allclose(node.bias, bias)


def _merge_affines(node: Node, readers: Readers) -> Node | None:
    first = node.source
    if _is_affine(node, 1, 0):
        return first
    if node.op != "affine" or first.op != "affine" or readers[first] > 1:
        return None
    return replace(
        first,
        gain=first.gain * node.gain,
        bias=first.bias * node.gain + node.bias,
        trainable=first.trainable or node.trainable,
    )


def _scale_before_clamp(node: Node, readers: Readers) -> Node | None:
    """relu6(x) / 6 is x / 6 clamped to 0..1: the two spellings of a hard sigmoid become one."""
    clamp = node.source
    if clamp.ceiling == 6 and readers[clamp] == 1 and _is_affine(node, 1 / 6, 0):
        return replace(clamp, inputs=[replace(node, inputs=clamp.inputs)], ceiling=1)
    return None


def _find_hard_swish(node: Node, readers: Readers) -> Node | None:
    if node.op == "mul":
        for x, gate in (node.inputs, node.inputs[::-1]):
            if gate.ceiling == 1 and _is_affine(gate.source, 1 / 6, 0.5) and gate.source.source is x:
                return Node("hard_swish", [x], x.shape)
    return None


def _same_margins(node: Node, size: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """What SAME padding adds around an image of this size, for the node's window."""
    totals = [
        max((math.ceil(length / stride) - 1) * stride + (window - 1) * dilation + 1 - length, 0)
        for length, window, stride, dilation in zip(
            size[:2], node.window, node.strides, node.dilation, strict=True
        )
    ]
    return tuple((total // 2, total - total // 2) for total in totals)


def _drop_idle_padding(node: Node, readers: Readers) -> Node | None:
    if node.padding == "SAME" and not np.any(_same_margins(node, node.source.shape)):
        return replace(node, padding="VALID")
    return None


def _pad_inside_conv(node: Node, readers: Readers) -> Node | None:
    """A ZeroPadding2D that spells out SAME needs no padded copy of the image in RAM."""
    pad = node.source
    if node.op not in WEIGHTED or node.padding != "VALID" or pad.op != "pad":
        return None
    if pad.margins != _same_margins(node, pad.source.shape):
        return None
    return replace(node, inputs=pad.inputs, padding="SAME")


def _pool_as_mean(node: Node, readers: Readers) -> Node | None:
    """A pool must keep its input's scale. A mean has its own, which is several times finer."""
    if node.op == "average_pool" and node.padding == "VALID" and node.window == node.source.shape[:2]:
        return Node("mean", node.inputs, node.shape)
    return None


def _gate_as_image(node: Node, readers: Readers) -> Node | None:
    """Keep a squeeze-and-excite branch 1 x 1 x C from its pooling on, so that nothing is reshaped."""
    step = node.source
    if node.op != "reshape" or node.shape != (1, 1, *step.shape) or readers[step] > 1:
        return None
    if step.op not in ("dense", "affine", "relu", "sigmoid", "hard_swish"):
        return None
    step = replace(step, inputs=[reshaped(step.source, (1, 1, *step.source.shape))], shape=node.shape)
    return as_conv(step) if step.op == "dense" else step


def _fold_backward(node: Node, readers: Readers) -> Node | None:
    layer = node.source
    if node.op != "affine" or layer.op not in WEIGHTED or readers[layer] > 1:
        return None
    gain = node.gain.reshape(-1, layer.kernel.shape[-1])  # a depthwise kernel is channels x multiplier
    return replace(
        layer, gain=layer.gain * gain, bias=layer.bias * node.gain + node.bias, bias_constraint=None
    )


def _fold_forward(node: Node, readers: Readers) -> Node | None:
    affine = node.source
    if node.op not in WEIGHTED or affine.op != "affine":
        return None
    shifts = affine.bias.any()
    if shifts and node.padding == "SAME":
        return None  # the padding is not shifted, so the border would need a bias of its own
    shifted = node.kernel * node.gain * affine.bias[:, None]
    return replace(
        node,
        inputs=affine.inputs,
        gain=node.gain * affine.gain[:, None],
        bias=node.bias + shifted.reshape(-1, node.shape[-1]).sum(axis=0),
        bias_constraint=None if shifts else node.bias_constraint,
    )


def _postpone_affine(node: Node, readers: Readers) -> Node | None:
    """Move an affine past what it commutes with, towards weights that can take it."""
    affine = node.source
    if affine.op != "affine" or readers[affine] > 1:
        return None
    repeats, remainder = divmod(node.shape[-1], affine.shape[-1])
    commutes = {
        "mean": True,
        "average_pool": True,
        "max_pool": (affine.gain >= 0).all(),
        "pad": not affine.bias.any(),
        "reshape": not remainder,
    }
    if not commutes.get(node.op):
        return None
    return replace(
        affine,
        inputs=[replace(node, inputs=affine.inputs)],
        shape=node.shape,
        gain=np.tile(affine.gain, repeats),
        bias=np.tile(affine.bias, repeats),
    )


def _affine_as_depthwise(node: Node, readers: Readers) -> Node | None:
    """What could not be folded: one operator with a scale a channel, where MUL and ADD round twice."""
    if node.op != "affine":
        return None
    image = (1,) * (3 - len(node.shape)) + node.shape
    depthwise = replace(
        node,
        op="depthwise",
        inputs=[reshaped(node.source, image)],
        shape=image,
        kernel=np.ones((1, 1, image[-1], 1), np.float32),
        gain=node.gain[:, None],
    )
    return reshaped(depthwise, node.shape)


def _merge_reshapes(node: Node, readers: Readers) -> Node | None:
    first = node.source
    if node.op != "reshape":
        return None
    if first.op == "reshape":
        return reshaped(first.source, node.shape)
    if first.op == "mean" and readers[first] == 1 and node.shape[:-1] in ((), (1, 1)):
        return replace(first, shape=node.shape)
    return None


def _fuse_clamp(node: Node, readers: Readers) -> Node | None:
    layer = node.source
    if node.op != "relu" or readers[layer] > 1:
        return None
    if layer.op in (*WEIGHTED, "add", "mul") and layer.ceiling is None:
        return replace(layer, ceiling=node.ceiling)
    if layer.op in ("max_pool", "reshape") and readers[layer.source] == 1 and layer.source.op in WEIGHTED:
        return replace(layer, inputs=[replace(node, inputs=layer.inputs, shape=layer.source.shape)])
    return None
