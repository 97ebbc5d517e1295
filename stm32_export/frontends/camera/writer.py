"""The C that goes from a camera's frame to a class's name."""

from collections.abc import Sequence
from pathlib import Path

from stm32_export.c_text import write_from_template

_TEMPLATES = Path(__file__).parent / "templates"


def write_camera(labels: Sequence[str], resize: str, color: str, out: Path) -> None:
    """Beside the model.h of one of our classifiers: it takes `pixel - 128`, and ends in a softmax."""
    for file in ("model_camera.h", "model_camera.c"):
        write_from_template(
            _TEMPLATES,
            out / file,
            labels=labels,
            label_bytes=max(len(label.encode()) for label in labels),
            resize=resize,
            gray=color == "gray",
        )
