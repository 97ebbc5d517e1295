"""What every front end gives its callers, which do not know its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from stm32_export.c_text import write_from_template

if TYPE_CHECKING:
    from stm32_export.frontends.answers import Answers

# The frame of a function that holds a model_answer and calls on: the application's, or model_classify.
CALLER_STACK_BYTES = 64


@dataclass(frozen=True)
class Cost:
    """A front end's own needs on one core, known before training. They are estimates that err high."""

    flash_bytes: int
    stack_bytes: int  # the deepest that it goes; it does not lie under the model's stack
    instructions: int  # from one whole sample to the model's input
    hop_instructions: int = 0  # from the new samples of one hop of a stream


class FrontEnd(ABC):
    """The C between a sensor and the model. A subclass is a frozen dataclass of its settings."""

    # It writes <stem>.h and <stem>.c, whose templates include answer.h.j2 and answer.c.j2.
    stem: ClassVar[str]
    template_folders: ClassVar[tuple[Path, ...]]

    @abstractmethod
    def template_values(self) -> dict[str, Any]:
        """What its templates read, beside `answers` and `model_id`."""

    @abstractmethod
    def cost(self, core: str) -> Cost: ...

    @property
    def functions(self) -> tuple[str, ...]:
        """What an application calls, in that order. The verdict counts their flash and deepest stack."""
        return ("model_classify",)

    @property
    def scratch_bytes(self) -> int:
        """What it uses of the arena while it writes the input there. The arena grows if it must."""
        return 0

    @property
    def buffer_bytes(self) -> int:
        """RAM that the application has to give it beside the arena."""
        return 0

    @property
    def hop_ms(self) -> float | None:
        """The time from one inference of a stream to the next, which the verdict holds the model to."""
        return None

    @property
    def takes_raw_samples(self) -> bool:
        """Whether the self-test and the emulator give it the sensor's values, and not the model's input."""
        return True

    @property
    def note(self) -> str:
        """A sentence for the verdict on fit: what it counts of the sensor, and what it leaves out."""
        return ""

    def write(self, tflite: bytes, answers: "Answers", out: Path) -> None:
        """Its two files, for the model.h that was compiled from `tflite`."""
        folders = (*self.template_folders, Path(__file__).parent / "templates")
        values = self.template_values() | {"answers": answers, "model_id": model_id(tflite)}
        for suffix in (".h", ".c"):
            write_from_template(folders, out / f"{self.stem}{suffix}", **values)


def model_id(tflite: bytes) -> str:
    """The start of what `sha256sum model.tflite` prints."""
    return sha256(tflite).hexdigest()[:16]
