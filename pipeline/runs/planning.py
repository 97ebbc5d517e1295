"""Whether a plan's model fits the board, before any training and for every kind of input.

All of this is slow, if only by its imports, so `memo.py` keeps the results.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pipeline.config.schema import Config
from pipeline.runs.plan import Plan

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras

_Choice = TypeVar("_Choice")


def untrained_tflite(config: Config, plan: Plan, model: "keras.Model | None" = None) -> bytes:
    """Weights' values change no size, so the untrained model goes through the real converter.

    `model` is the user's own, for a plan that names no built-in one.
    """
    from pipeline.models.forms import resized
    from pipeline.models.zoo.build import build
    from pipeline.quantization.convert import to_tflite
    from pipeline.quantization.fake_quant import calibrated

    if plan.model:
        model = build(plan.model, plan.shape[2], plan.outputs, plan.width, blocks=plan.blocks, size=plan.size)
    else:
        model = resized(model, plan.size)
    images = np.random.default_rng(0).integers(0, 256, (2, *plan.shape), np.uint8)
    return to_tflite(calibrated(model, images, config.quantize.per_channel_dense, plan.weight_bits))


def first_that(suits: Callable[[_Choice], bool], choices: Sequence[_Choice]) -> _Choice | None:
    """Each of `choices` must cost less than the one before. Trying one takes seconds, so it bisects."""
    if suits(choices[0]):
        return choices[0]
    index = bisect_left(choices, True, lo=1, key=suits)
    return choices[index] if index < len(choices) and suits(choices[index]) else None
