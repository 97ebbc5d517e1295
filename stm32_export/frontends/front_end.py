"""What every front end gives its callers, which do not know its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar

from stm32_export.c_text import write_from_template
from stm32_export.frontends.answer import Answer

# The frame of a function that holds an answer and calls on: the application's, or the task's.
CALLER_STACK_BYTES = 64


@dataclass(frozen=True)
class FrontEndCost:
    """A front end's own needs on one core, known before training. They are estimates that err high."""

    flash_bytes: int
    stack_bytes: int  # the deepest that it goes; it does not lie under the model's stack
    instructions: int  # from one whole sample to the model's input
    hop_instructions: int = 0  # from the new samples of one hop of a stream


@dataclass(frozen=True)
class FrontEnd(ABC):
    """The C from a sensor to the model's input, in one pair of files with a task's `answer`."""

    answer: Answer = field(default=Answer(), kw_only=True)

    # It writes <stem>.h and <stem>.c, whose templates include answer.h.j2 and answer.c.j2.
    stem: ClassVar[str]
    template_folders: ClassVar[tuple[Path, ...]]

    @abstractmethod
    def template_values(self) -> dict[str, Any]:
        """What its templates read, beside `answer` and `model_id`."""

    @abstractmethod
    def cost(self, core: str) -> FrontEndCost: ...

    @property
    @abstractmethod
    def functions(self) -> tuple[str, ...]:
        """What an application calls, in that order. The verdict counts their flash and deepest stack."""

    @property
    def scratch_bytes(self) -> int:
        """What it uses of the arena while it writes the input there. The arena grows if it must."""
        return 0

    @property
    def buffer_bytes(self) -> int:
        """RAM that the application has to give it beside the arena."""
        return self.answer.buffer_bytes

    @property
    def hop_ms(self) -> float | None:
        """The time from one inference of a stream to the next, which the verdict holds the model to."""
        return None

    @property
    def rest_ms(self) -> float:
        """The part of that in which the sensor may rest."""
        return 0

    @property
    def slide_steps(self) -> int:
        """The steps of input that a hop brings, if the model keeps its layers' state in a stream."""
        return 0

    @property
    def runs_a_sample(self) -> int:
        """How often the model runs, or slides, for one whole sample."""
        return 1

    @property
    def takes_raw_samples(self) -> bool:
        """Whether the self-test and the emulator give it the sensor's values, and not the model's input."""
        return True

    @property
    def note(self) -> str:
        """A sentence for the verdict on fit: what it counts of the sensor, and what it leaves out."""
        return ""

    def write(self, tflite: bytes, out: Path) -> None:
        """Its two files, for the model.h that was compiled from `tflite`."""
        folders = (self.answer.templates, *self.template_folders, Path(__file__).parent / "templates")
        values = self.template_values() | {"answer": self.answer, "model_id": model_id(tflite)}
        for suffix in (".h", ".c"):
            write_from_template(folders, out / f"{self.stem}{suffix}", **values)


def model_id(tflite: bytes) -> str:
    """The start of what `sha256sum model.tflite` prints."""
    return sha256(tflite).hexdigest()[:16]
