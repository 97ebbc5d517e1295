"""Quantization-aware training: how much rounding has cost, and the training that wins it back."""

import math

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.config.training import Optimizer
from pipeline.quantization.fake_quant import QuantizedLayer
from pipeline.training.learner import Learner
from pipeline.training.objective import Objective
from pipeline.training.optimizers import build_optimizer

BATCH_SIZE = 32  # with no BatchNorm left, more steps help more than larger ones
_FEWEST_STEPS, _MOST_STEPS = 16, 2000
_HARMLESS = 0.005  # nats: about what rounding the activations costs, which no weight can repair
_STEPS_A_NAT = 30_000
_USUAL_WEIGHT = 0.3  # the root mean square of a kernel that learns at the stated rate
_FOUR_BIT_BOOST = 12


def steps_to_repair(lost: float) -> int:
    """For a divergence of `lost` from the float model."""
    return min(_MOST_STEPS, max(_FEWEST_STEPS, math.ceil(_STEPS_A_NAT * (lost - _HARMLESS))))


def imitator(
    live: keras.Model, average: keras.Model, exact: keras.Model, objective: Objective, rate: float
) -> Learner:
    """Teaches the fake-quantized `live` the answers of the float model `exact`."""
    layers = [layer for layer in live.layers if isinstance(layer, QuantizedLayer) and layer.trainable_weights]
    if any(layer.quantize_config.kernel.levels.bits == 4 for layer in layers):
        rate *= _FOUR_BIT_BOOST
    # Adam's steps have one length, but the kernels of one MobileNet differ a hundredfold in size.
    boosts = [(layer.layer.kernel, _size(layer.node.kernel) / _USUAL_WEIGHT) for layer in layers]
    optimizer = build_optimizer(Optimizer(name="adam", learning_rate=rate), live)
    return Learner(live, average, optimizer, objective, seed=0, imitate=exact, boosts=boosts)


def _size(kernel: np.ndarray) -> float:
    return float(np.sqrt(np.square(kernel).mean()))
