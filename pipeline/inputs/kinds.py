"""The table of the kinds of input. It imports none of them, so that listing the data stays quick."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pipeline.inputs.kind import Kind


class FileKind(NamedTuple):
    file: str  # what messages call one of the user's files
    sample: str  # and one input of the model
    suffixes: tuple[str, ...]

    def owns(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes)


_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif"),
    *(".heic", ".heif", ".avif", ".pgm", ".ppm", ".pnm"),
)

# Each has a folder of its name here, whose kind.py holds `KIND`.
KINDS = {
    "image": FileKind("image", "image", _IMAGE_SUFFIXES),
}


@cache
def kind_named(name: str) -> "Kind":
    return import_module(f"pipeline.inputs.{name}.kind").KIND
