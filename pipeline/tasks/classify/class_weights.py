"""How much each class counts in the loss."""

from typing import Literal

import numpy as np


def class_weights(
    setting: Literal["balanced"] | dict | None, classes: list[str], labels: np.ndarray
) -> np.ndarray:
    """A weight for each class. `balanced` makes every class count alike, and the mean image count 1."""
    counts = np.bincount(labels, minlength=len(classes))  # negatives make one more
    if isinstance(setting, str):
        return len(labels) / (len(counts) * counts.clip(1))
    named = {str(name): weight for name, weight in (setting or {}).items()}
    return np.array([named.get(name, 1.0) for name in classes] + [1.0] * (len(counts) - len(classes)))
