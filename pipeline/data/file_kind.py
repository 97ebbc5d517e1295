"""What listing and checking the data need to know of a kind of input."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

# A sample is a picture, in which things have a place; or a window of a stream, which may be one to listen to.
Capability = Literal["geometry", "stream", "audio"]


class Within(NamedTuple):
    """What the rows of a log say of themselves."""

    column: str = ""  # that has their labels
    sure: bool = False  # its heading is such as `label`, and not such as `state`
    parts: tuple[tuple[str, str | None], ...] = ()  # each label, or "" with no such column, and a split of it


class FileKind(NamedTuple):
    name: str  # as input.kind has it
    file: str  # what messages call one of the user's files
    sample: str  # and one input of the model
    suffixes: tuple[str, ...]
    capabilities: tuple[Capability, ...]
    named_for_class: bool = False  # one file may hold all of a class, and bear its name

    rare_suffixes: tuple[str, ...] = ()  # which are more often of notes
    label_column: str = ""  # as input.label_column has it
    # What a look into one dataset's files has shown:
    foreign: frozenset[str] = frozenset()  # these have such a suffix, and are something else
    parts: Mapping[str, str] = MappingProxyType({})  # a take's sensors and notes, with any name of the take
    within: Mapping[str, Within] = MappingProxyType({})  # logs with a column of labels or splits

    def owns(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes) and name not in self.foreign
