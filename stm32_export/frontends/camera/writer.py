"""The C that goes from a camera's frame to a class's name."""

from collections.abc import Sequence
from pathlib import Path

from stm32_export.frontends.answers import Answers
from stm32_export.frontends.camera.camera import Camera


def write_camera(labels: Sequence[str], resize: str, color: str, out: Path) -> None:
    Camera((1, 1, 1 if color == "gray" else 3), resize).write(b"", Answers(tuple(labels)), out)
