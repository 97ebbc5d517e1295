"""What listing and checking the data need to know of a kind of input."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class FileKind(NamedTuple):
    name: str  # as input.kind has it
    file: str  # what messages call one of the user's files
    sample: str  # and one input of the model
    suffixes: tuple[str, ...]
    named_for_class: bool = False  # one file may hold all of a class, and bear its name
    # What a look into one dataset's files has shown:
    foreign: frozenset[str] = frozenset()  # these have such a suffix, and are something else
    parts: frozenset[str] = frozenset()  # these are one sensor of a take, or the notes on it
    labels_within: Mapping[str, list[str]] = MappingProxyType({})  # logs with a column of labels

    def owns(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes) and name not in self.foreign
