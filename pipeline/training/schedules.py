"""The learning rate at every step, as a share of its peak."""

from collections.abc import Callable

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.config.training import Schedule

_keras = keras.optimizers.schedules

# Each takes the steps to decay over, the final share and the number of drops.
SCHEDULES: dict[str, Callable[[int, float | None, int], Callable[[np.ndarray], np.ndarray]]] = {
    "constant": lambda steps, final, drops: np.ones_like,
    "linear": lambda steps, final, drops: _keras.PolynomialDecay(1.0, steps, final or 0.0),
    "cosine": lambda steps, final, drops: _keras.CosineDecay(1.0, steps, final or 0.0),
    "step": lambda steps, final, drops: _keras.ExponentialDecay(
        1.0, steps / (drops + 1), (final or 0.01) ** (1 / drops), staircase=True
    ),
    "inverse_time": lambda steps, final, drops: _keras.InverseTimeDecay(1.0, steps, 1 / (final or 0.01) - 1),
}


def rate_shares(schedule: Schedule, steps: int) -> np.ndarray:
    """Never 0, so that the loop can go from one step's rate to the next by their ratio."""
    warmup = int(steps * schedule.warmup)
    decay = SCHEDULES[schedule.name](steps - warmup, schedule.final, schedule.drops)
    rising = np.arange(1, warmup + 1) / (warmup + 1)
    return np.concatenate([rising, decay(np.arange(steps - warmup, dtype=np.float32))]).clip(1e-6)
