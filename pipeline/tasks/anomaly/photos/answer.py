"""What the C for photos adds to the verdict: the map, and that a blank frame is unusual."""

from dataclasses import dataclass

import numpy as np

from pipeline.tasks.anomaly.verdict import HIGHEST, Verdicts
from stm32_export.frontends.camera.structure import structure
from stm32_export.tflite import as_input


@dataclass(frozen=True)
class PhotoVerdicts(Verdicts):
    cells: tuple[int, int]  # the map's rows and columns
    blank_limit: int = 0  # a frame whose `structure` is less has the highest score; 0 is off

    part = "photo"

    @property
    def flash_bytes(self) -> int:
        return 200

    def scores(self, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        scores = super().scores(outputs, inputs)
        if self.blank_limit:
            scores[structure(as_input(inputs)) < self.blank_limit] = HIGHEST
        return scores
