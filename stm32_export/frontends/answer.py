"""What a task adds to a front end: the C from the model's output to what the application is told."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:  # the config imports this module, and NumPy is slow to import
    import numpy as np


@dataclass(frozen=True)
class Answer:
    """A task's subclass is a frozen dataclass of its thresholds, and the NumPy twin of its C.

    Its `templates` folder has three files. The front end includes answer.h.j2 and answer.c.j2 after its own
    code, and they read this object as `answer`. harness.h tells the self-test and the emulator how to call
    and to print it.
    """

    templates: ClassVar[Path]
    function: ClassVar[str]  # from a window or a frame to the answer
    input_function: ClassVar[str]  # the same, for a frame that came by rows and lies in the arena
    stream_functions: ClassVar[tuple[str, ...]] = ()  # what an application calls with each output of a stream
    printing_functions: ClassVar[tuple[str, ...]] = ()  # what the self-test calls to print it

    @property
    def flash_bytes(self) -> int:
        """An estimate that errs high."""
        return 0

    @property
    def buffer_bytes(self) -> int:
        """RAM that the application has to give it."""
        return 0

    @property
    def instructions(self) -> int:
        """For one output of the model."""
        return 0

    def outcomes(self, outputs: "np.ndarray") -> "np.ndarray":
        """A number for each flat int8 output. The self-test carries samples whose numbers differ."""
        return outputs.argmax(axis=1)
