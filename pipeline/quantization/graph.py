"""A model as the operators that will run on the chip, still in float."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

WEIGHTED = ("conv", "depthwise", "dense")


@dataclass(eq=False, repr=False)
class Node:
    """One operator, and the tensor that it produces.

    A weighted operator multiplies by `kernel * gain`. The kernel stays as it was trained and the
    gain collects what is folded into it, so a learning rate or a constraint keeps its meaning.
    An `affine` is `x * gain + bias` by channel; none is left after folding.
    """

    op: str
    inputs: list["Node"]
    shape: tuple[int, ...]  # without the batch
    ceiling: float | None = None  # the output is clamped to 0..ceiling; infinite for a plain ReLU
    slope: float = 0  # of a leaky ReLU, below zero

    kernel: np.ndarray = field(default_factory=lambda: np.ones(()))  # in Keras' layout
    gain: np.ndarray = field(default_factory=lambda: np.ones(()))
    bias: np.ndarray = field(default_factory=lambda: np.zeros(()))
    trainable: bool = False
    kernel_constraint: Callable | None = None
    bias_constraint: Callable | None = None

    window: tuple[int, ...] = (1, 1)
    strides: tuple[int, ...] = (1, 1)
    dilation: tuple[int, ...] = (1, 1)
    padding: str = "VALID"
    margins: tuple[tuple[int, int], ...] = ()  # of a pad: (top, bottom), (left, right)
    axis: int = -1  # of a concatenation, counting the batch

    @property
    def source(self) -> "Node":
        return self.inputs[0]


def in_order(output: Node) -> list[Node]:
    """Every node, each after its inputs. The order follows from the wiring alone, never from names."""
    done: dict[Node, None] = {}
    path = [output]
    while path:
        if waiting := [node for node in path[-1].inputs if node not in done]:
            path.append(waiting[0])
        else:
            done[path.pop()] = None
    return list(done)


def count_readers(nodes: list[Node]) -> Counter[Node]:
    return Counter(source for node in nodes for source in node.inputs)


def reshaped(node: Node, shape: tuple[int, ...]) -> Node:
    return node if node.shape == shape else Node("reshape", [node], shape)


def as_conv(dense: Node) -> Node:
    """A dense layer that works on an image is a 1 x 1 convolution."""
    conv = replace(dense, op="conv", kernel=dense.kernel[None, None])
    if constrain := dense.kernel_constraint:
        conv.kernel_constraint = lambda kernel: constrain(kernel[0, 0])[None, None]
    return conv
