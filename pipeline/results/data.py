"""The results of `data`."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from pipeline.results.base import File, Results

if TYPE_CHECKING:
    from pipeline.data.store import Split


class Stored(Results):
    stage = "data"
    findings_file: ClassVar = File("findings.json")

    counts: dict[str, dict[str, int]]  # split -> class -> samples
    findings: dict[str, int]  # how many of each kind findings.json lists
    warnings: list[str]
    native_size: tuple[int, int]
    train_size: tuple[int, int]
    negatives: int = 0  # in the train split beside `counts`, labelled as the output after the classes
    unknown: int = 0  # more of those, held out in a split of this name
    unlabelled: int = 0  # in a split of this name, with the label -1
    grouping: str = ""  # how the files were split, in words
    grouped: bool = False  # a split's `groups` are people or machines, and not mere files
    reading: dict[str, str] = Field(default_factory=dict)  # how the data was read, by topic, with the keys

    def split(self, name: str) -> "Split":
        from pipeline.data.store import load_split  # NumPy is slow to import

        return load_split(self.folder, name)

    def count(self, split: str) -> int:
        return sum(self.counts[split].values())
