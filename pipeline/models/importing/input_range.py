"""Bring pixels to the range that an imported model expects, and notice when that range looks wrong."""

import numpy as np

from pipeline.config.model import Model
from pipeline.models.importing.steps import IMAGE, Steps
from stm32_export.errors import Error

PIXELS = (0, 255)
# Estimates are rough, but the mistake to catch, 0..255 for 0..1 or -1..1, is a factor of over 100.
_MISMATCH = 16


def scale_input(steps: Steps, keys: Model, pretrained: bool) -> list[str]:
    """Put the scaling before the first step. Returns notes for the user."""
    low, high = keys.input_range
    notes = _doubts(steps, low, high, pretrained, stated="input_range" in keys.model_fields_set)
    if (low, high) != PIXELS:
        steps.insert_after(IMAGE, "input_range", "Rescaling", scale=(high - low) / 255, offset=float(low))
    return notes


def _doubts(steps: Steps, low: float, high: float, pretrained: bool, stated: bool) -> list[str]:
    """A range that is plainly wrong is refused, unless the user has `stated` it."""
    first, default = steps.used()[0], (low, high) == PIXELS
    if first.kind == "Rescaling":
        twice = f"Its layer '{first.name}' scales the pixels again, after model.input_range. Is that meant?"
        return [] if default else [twice]
    if not pretrained:
        return []
    span = _trained_span(steps)
    if span is None:
        unknown = "It is given pixels in 0..255. If it was trained on another range, set model.input_range."
        return [unknown] if default else []
    if 1 / _MISMATCH < span / (high - low) < _MISMATCH:
        return []
    likely = "[0, 255]" if span > _MISMATCH else "[0, 1] or [-1, 1]"
    doubt = (
        f"Its first BatchNorm was not trained on pixels in {low:g}..{high:g}, which it is given now. "
        f"Set model.input_range, most likely to {likely}."
    )
    if not stated:
        raise Error(f"model.file: {doubt}")
    return [doubt]


def _trained_span(steps: Steps) -> float | None:
    """Roughly white minus black in training, from the variance that the first convolution put out."""
    first, second, *_ = [step for step in steps.used() if step.kind != "ZeroPadding2D"] * 2
    if (first.kind, second.kind) != ("Conv2D", "BatchNormalization") or not (
        first.weights and second.weights
    ):
        return None
    kernel, variance = first.weights[0], second.weights[-1]
    return 4 * float(np.sqrt(variance.sum() / np.square(kernel).sum()))  # photos span about 4 deviations
