"""The table of the kinds of input. It imports none of them, so that listing the data stays quick."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pipeline.inputs.kind import Kind


class FileKind(NamedTuple):
    file: str  # what messages call one of the user's files
    sample: str  # and one input of the model
    suffixes: tuple[str, ...]
    named_for_class: bool = False  # one file may hold all of a class, and bear its name
    # What a look into one dataset's files has shown:
    foreign: frozenset[str] = frozenset()  # these have such a suffix, and are something else
    labels_within: Mapping[str, list[str]] = MappingProxyType({})  # logs with a column of labels

    def owns(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes) and name not in self.foreign


_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif"),
    *(".heic", ".heif", ".avif", ".pgm", ".ppm", ".pnm"),
)

_SOUND_SUFFIXES = (".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")

# Each has a folder of its name here, whose kind.py holds `KIND`.
KINDS = {
    "image": FileKind("image", "image", _IMAGE_SUFFIXES),
    "sound": FileKind("recording", "window", (*_SOUND_SUFFIXES, ".json"), named_for_class=True),
    "motion": FileKind("log", "window", (".csv", ".tsv", ".json"), named_for_class=True),
}


@cache
def kind_named(name: str) -> "Kind":
    return import_module(f"pipeline.inputs.{name}.kind").KIND
