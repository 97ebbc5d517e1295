"""A plan's model as a file, to learn whether it fits the board before any training.

It is slow, if only by its imports, so `memo.py` keeps the plan that comes of it.
"""

from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.runs.plan import Plan

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras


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
