"""How weights are rounded, in training and in the file: which layers take four bits, and to what."""

from dataclasses import dataclass

import numpy as np

from pipeline.backend.frameworks import tf
from pipeline.quantization.graph import WEIGHTED, Node

_FEWEST_TO_PACK = 1024  # weights: halving fewer saves less than the code that unpacks them


@dataclass(frozen=True)
class WeightLevels:
    """A weight is its channel's scale times a whole number from `low` to `high`."""

    bits: int
    low: int
    high: int
    spacing: int  # the file holds that number times this, and the scale divided by it
    least_reach: float  # the share of a channel's largest weight that must stay within the levels

    def nearest(self, steps: tf.Tensor) -> tf.Tensor:
        """The level nearest to each weight over its scale. The gradient passes as if it were only clipped."""
        clipped = tf.clip_by_value(steps, self.low, self.high)
        return clipped + tf.stop_gradient(tf.round(clipped) - clipped)

    def best_scales(self, columns: np.ndarray) -> np.ndarray:
        """For each column of weights, the scale with the least squared error."""
        widest = np.maximum(columns.max(axis=0) / self.high, columns.min(axis=0) / self.low).clip(1e-12)
        tried = np.arange(1, self.least_reach - 0.01, -0.025)[:, None] * widest
        errors = [
            np.square(np.round(columns / scales).clip(self.low, self.high) * scales - columns).sum(axis=0)
            for scales in tried
        ]
        return np.take_along_axis(tried, np.argmin(errors, axis=0)[None], axis=0)[0]


EIGHT_BITS = WeightLevels(8, -127, 127, spacing=1, least_reach=1)
# Our C unpacks a power of two times -8..7 with no table. With 8, the biases stay precise.
FOUR_BITS = WeightLevels(4, -8, 7, spacing=8, least_reach=0.3)


def choose_levels(nodes: list[Node], weight_bits: int) -> dict[Node, WeightLevels]:
    """The first, the last, depthwise and small layers stay at eight bits: they lose much and save little."""
    weighted = [node for node in nodes if node.op in WEIGHTED]
    inner = [node for node in weighted if node.op != "depthwise"][1:-1]
    packed = {node for node in inner if weight_bits == 4 and node.kernel.size >= _FEWEST_TO_PACK}
    return {node: FOUR_BITS if node in packed else EIGHT_BITS for node in weighted}
