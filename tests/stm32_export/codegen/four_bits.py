"""A builder of models whose layers take at most 16 values each."""

import math

import numpy as np

from tests.stm32_export.codegen.builder import Builder

GRID = np.arange(-8, 8)
CLUSTERS = np.array([-128, -90, -61, -40, -27, -15, -8, -3, 2, 9, 17, 30, 44, 66, 95, 127])
"""With no zero, and with the one weight that two filters cannot share as a sum."""


class FourBits(Builder):
    """Each layer takes its weights from the next of these sets."""

    SETS = (GRID * 8, CLUSTERS, GRID, CLUSTERS[1:-1], GRID * 16, np.array([-50, 50]), GRID[1:] * 18)

    def _weighted(self, kind, x, shape, weights_shape, settings, **given):
        values = self.SETS[len(self.graph.operators) % len(self.SETS)]
        typical = 2 * values.std() * math.sqrt(math.prod(weights_shape) / shape[-1])
        chosen = {
            "weights": self.rng.choice(values, weights_shape),
            "gain": self.rng.uniform(1, 2, shape[-1]) / typical,
            "bias": self.rng.normal(0, 10 * typical, shape[-1]),
        }
        return super()._weighted(kind, x, shape, weights_shape, settings, **chosen | given)
