"""What a way of turning samples into the model's input has to say."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from stm32_export.cores import Core
from stm32_export.frontends.front_end import FrontEndCost
from stm32_export.frontends.window.axes import SensorAxis


class Frames(ABC):
    """A frame depends on its own samples alone, so a stream computes each once."""

    axes: tuple[SensorAxis, ...]  # of motion, whose samples are floats. Sound has none, and is 16-bit PCM
    step: int  # samples from one frame to the next

    @property
    @abstractmethod
    def template(self) -> str:
        """It defines compute_frame in C."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Samples in a frame."""

    @property
    @abstractmethod
    def levels(self) -> int:
        """Bytes in a frame."""

    @property
    def channels(self) -> int:
        return len(self.axes) or 1

    @property
    def scratch_bytes(self) -> int:
        return 0

    def count(self, samples: int) -> int:
        return (samples - self.size) // self.step + 1

    @abstractmethod
    def compute(self, samples: np.ndarray, exact: bool = True) -> np.ndarray:
        """From (..., samples, channels) to uint8 (..., frames, levels): the C's bytes plus 128.

        Unless `exact`, sound may be float32 on the scale of PCM, and a level may differ from the C's.
        """

    @abstractmethod
    def template_values(self) -> dict[str, Any]: ...

    @abstractmethod
    def cost(self, core: Core) -> FrontEndCost:
        """Its instructions are those of one frame."""
