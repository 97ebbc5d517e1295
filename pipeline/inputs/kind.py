"""What tasks and stages ask of a kind of input. No module outside `inputs/` asks which kind it has.

Whatever the kind, a model takes height x width x channels bytes. The pipeline holds them as uint8, which is
the model's int8 value plus 128.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from stm32_export.fit import Fit
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.models.importing.loading import Imported
    from pipeline.training.batches import Batches


SHARES = (0.75, 0.5, 0.25)  # of a width or a size, to try when a model does not fit


class Remedy(NamedTuple):
    """For a model that does not fit."""

    words: str
    tries: Sequence[Mapping[str, object]]  # settings by dotted key, the mildest first


class Variation(NamedTuple):
    """Test samples as another unit's sensor might deliver them."""

    title: str
    rows: slice  # of the test split
    samples: np.ndarray


@dataclass(frozen=True)
class Exhibit:
    """One sample as the report shows it."""

    picture: np.ndarray  # uint8, height x width x 1 or 3
    wav: bytes | None = None
    svg: str | None = None  # shown in the place of the picture


class Kind(ABC):
    @abstractmethod
    def describe(self, config: Config, dataset: Dataset) -> Plan:
        """A plan that has no model yet, and the input as the files have it. It refuses other kinds' keys."""

    @abstractmethod
    def backbones(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        """The built-in models that suit this input and these settings, the most accurate first."""

    @abstractmethod
    def shaped_for(self, config: Config, described: Plan, imported: "Imported") -> Plan:
        """The input of the user's own model, or an Error that says why it cannot take this data."""

    @abstractmethod
    def smaller_inputs(self, config: Config, plan: Plan, fit: Fit) -> list[Remedy]: ...

    @abstractmethod
    def front_end(self, config: Config, plan: Plan) -> FrontEnd:
        """The C from the sensor's values to the model's input. It has no answer yet."""

    @abstractmethod
    def check_transforms(self, calls: Sequence[Call]) -> None:
        """Refuses unknown names and arguments, before any file is decoded."""

    @abstractmethod
    def store(self, job: Job) -> Stored:
        """Decodes and splits the files, and writes each split's samples in `job.out`."""

    @abstractmethod
    def try_transforms(self, job: Job, batches: "Batches", plain: np.ndarray) -> None:
        """Forces each one, so that a rare one cannot fail deep into a run. `plain` are not augmented."""

    @abstractmethod
    def drawing(self, plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
        """A function from a sample to a picture of it."""

    @abstractmethod
    def preparation(self, job: Job) -> str:
        """A sentence or two for the report, on how a file becomes samples."""

    @abstractmethod
    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        """Rows of the test split, as the self-test and the emulator give them to the front end."""

    @abstractmethod
    def made_up_samples(self, job: Job, count: int) -> np.ndarray:
        """In the same form, with nothing of the user's data in them."""

    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        return Exhibit(self.drawing(job.plan)(job.results(Stored).split(split).images[index]))

    def as_sensed(self, job: Job, split: str) -> np.ndarray:
        """A held-out split's samples, as the model would get them on the board."""
        return job.results(Stored).split(split).images

    def variations(self, job: Job) -> Iterator[Variation]:
        return iter(())


def modelless(config: Config, dataset: Dataset, size: tuple[int, int], color: str) -> Plan:
    """The part of `Kind.describe` that is the same for every kind."""
    return Plan(
        dataset.labelled.classes,
        size,
        color,
        model=None,
        width=1.0,
        fixed_size=False,
        pretrained=False,
        kind=dataset.labelled.kind,
        task=dataset.task,
        negatives=dataset.negatives is not None,
        weight_bits=4 if config.quantize.weight_bits == 4 else 8,
    )
