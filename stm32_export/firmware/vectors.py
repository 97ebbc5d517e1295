"""The images that a self-test carries, and the bytes that it expects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stm32_export.firmware.host import run_on_host
from stm32_export.tflite import as_input

MOST_IMAGES = 10
FEWEST_IMAGES = 4


@dataclass(frozen=True)
class Vectors:
    shape: tuple[int, ...]  # of the model's input: height, width, channels
    step: int  # every step-th row and column is stored, and the board repeats them
    images: np.ndarray  # int8, as stored
    expected: np.ndarray  # int8, a row an image

    @property
    def class_count(self) -> int:
        return len(set(self.expected.argmax(axis=1)))


def sample_inputs(images: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of the uint8 images, spread over the labels, as the model's int8 inputs."""
    return as_input(images[take_turns(labels)[:count]])


def take_turns(classes: np.ndarray) -> np.ndarray:
    """Indices in this order: the first of each class, then the second of each, and so on."""
    order = np.argsort(classes, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(turn, kind="stable")]


def choose_vectors(c_dir: Path, inputs: np.ndarray, flash_bytes: int) -> Vectors | None:
    """Those of the int8 NHWC `inputs` that test most, made coarser if flash is short. None if it is full."""
    _, height, width, _ = inputs.shape
    expected = run_on_host(c_dir, inputs)
    for step in range(1, max(height, width) + 1):
        stored = inputs[:, ::step, ::step]
        count = min(MOST_IMAGES, flash_bytes // (stored[0].size + expected.shape[1]))
        if count >= min(FEWEST_IMAGES, len(inputs)):
            break
    else:
        return None
    if step > 1:
        expected = run_on_host(c_dir, stored.repeat(step, 1).repeat(step, 2)[:, :height, :width])
    # By the model's answer, so that no constant answer passes; and the least sure first, since a
    # saturated softmax hides errors.
    by_doubt = np.argsort(expected.max(axis=1), kind="stable")
    chosen = by_doubt[take_turns(expected[by_doubt].argmax(axis=1))][:count]
    return Vectors(inputs.shape[1:], step, stored[chosen], expected[chosen])
