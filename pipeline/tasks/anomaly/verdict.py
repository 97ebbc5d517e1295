"""From the model's output to a verdict. templates/answer.c.j2 does the same on the chip."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from stm32_export.frontends.answer import Answer
from stm32_export.tflite import Grid

THRESHOLD = 100  # a verdict's score counts hundredths of the threshold
STEP = 2  # of those, from one level of the output to the next
HIGHEST = 255 * STEP
SCORES = Grid(STEP / THRESHOLD, -128)  # of the model's output, in which the threshold is 1


def scores_of(outputs: np.ndarray) -> np.ndarray:
    """In hundredths of the threshold, for int8 outputs of any shape."""
    return STEP * (outputs.astype(np.int32) - SCORES.zero_point)


@dataclass(frozen=True)
class Verdicts(Answer):
    templates = Path(__file__).parent / "templates"
    function = "model_check"
    input_function = "model_check_input"
    printing_functions = ("model_verdict_of",)

    part: ClassVar[str]  # the name of the templates that a subclass adds
    threshold: ClassVar[int] = THRESHOLD
    step: ClassVar[int] = STEP

    def scores(self, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Those of model_check, from the outputs' real values and the uint8 inputs that gave them."""
        return np.rint(THRESHOLD * outputs[:, 0])

    def outcomes(self, outputs: np.ndarray) -> np.ndarray:
        return scores_of(outputs[:, 0]) // (THRESHOLD // 4)
