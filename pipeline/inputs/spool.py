"""What a kind of input does towards storing: it decodes files, and gives the model's inputs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.config.data import Data
from pipeline.data.entry import printable
from pipeline.data.findings import Finding
from pipeline.data.listing import Listing
from pipeline.data.splitting import Sample, Splits, assign, hold_out_negatives, original_of
from pipeline.data.store import Origin


class Row(NamedTuple):
    """One input of the model."""

    sample: Sample
    name: str
    origin: Origin


class Spool(ABC):
    """A kind's part in storing. Splits depend on what is readable and what is a copy, so it waits on disk."""

    unit: str  # what a file is called, where it is split whole
    native_size: tuple[int, int]
    findings: list[Finding]
    reading: dict[str, Counter[str]]  # by topic, each way in which files were read

    @abstractmethod
    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        """Sorted. `folder` tells its files from those of the labelled data, in messages."""

    @abstractmethod
    def shape(self, split: str) -> tuple[int, int, int]: ...

    @abstractmethod
    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        """The model's inputs that the samples give, and the bytes of those."""

    def divide(
        self, samples: list[Sample], data: Data, seed: int, by_group: bool
    ) -> tuple[Splits, list[Sample]]:
        return assign(samples, seed, data.val_fraction, data.test_fraction, by_group)

    def hold_out(
        self, negatives: list[Sample], splits: Splits, seed: int
    ) -> tuple[list[Sample], list[Sample]]:
        return hold_out_negatives(negatives, splits, seed)

    def with_near_copies(self, samples: list[Sample]) -> list[Sample]:
        """Those that differ only as two savings of one do now have the same `content`."""
        return samples

    def are_copies(self, samples: list[Sample], originals: list[Sample]) -> list[bool]:
        contents = {sample.content for sample in originals}
        return [sample.content in contents for sample in samples]

    def keep_background(self, samples: list[Sample]) -> None:  # noqa: B027
        """Takes what data.background holds."""


def origin_of(sample: Sample) -> Origin:
    name = printable(sample.entry.name)
    group = printable((*sample.groups, original_of(name))[0])
    return Origin(name, sample.entry.label, group, sample.entry.truth, digest=sample.entry.digest)
