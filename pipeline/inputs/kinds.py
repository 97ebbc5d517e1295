"""The table of the kinds of input. It imports none of them, so that listing the data stays quick."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from pipeline.data.file_kind import FileKind

if TYPE_CHECKING:
    from pipeline.inputs.kind import Kind


_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif"),
    *(".heic", ".heif", ".avif", ".pgm", ".ppm", ".pnm"),
)

_SOUND_SUFFIXES = (".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")

# Each has a folder of its name here, whose kind.py holds `KIND`.
KINDS = {
    "image": FileKind("image", "image", "image", _IMAGE_SUFFIXES, ("geometry",)),
    "sound": FileKind("sound", "recording", "window", (*_SOUND_SUFFIXES, ".json"), ("stream", "audio"), True),
    "motion": FileKind(
        "motion",
        "log",
        "window",
        (".csv", ".tsv", ".json"),
        ("stream",),
        True,
        rare_suffixes=(".txt", ".log"),
    ),
}
BACKGROUND_KIND = "sound"  # of data.background


@cache
def kind_named(name: str) -> "Kind":
    return import_module(f"pipeline.inputs.{name}.kind").KIND
