"""What sound and motion share as kinds of input. What is slow to import is imported where it is needed."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.config.base import Call
from pipeline.config.input import Input
from pipeline.config.schema import Config
from pipeline.config.validation import given_keys
from pipeline.data.entry import Entry, Unreadable
from pipeline.data.findings import Cause
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.kind import Kind, modelless
from pipeline.inputs.made_up import made_up_windows
from pipeline.inputs.signal import shaping
from pipeline.inputs.signal.front_end import frames_of, front_end_of
from pipeline.inputs.signal.pictures import draw
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import SHORTEST
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.training.augmenting import forced, trial
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error
from stm32_export.frontends.signal.signal import Signal

if TYPE_CHECKING:
    from pipeline.inputs.signal.batching import Substitute
    from pipeline.training.batches import Batches, Rows

_PHOTO_KEYS = (
    *("input.size", "input.color", "input.resize", "input.crop"),
    *("data.unlabelled", "target.camera", "model.weights", "teacher"),
)
_LEVELS = {"log_mel": "mel bands", "spectrum": "bands", "samples": "scaled values", "profile": "levels"}
_DOUBTS = {
    Cause.silent: "it is silent",
    Cause.clipped: "it is clipped ({})",
    Cause.slow: "its rate is lower than the model's",
    Cause.gaps: "it has gaps ({})",
    Cause.skipped: "parts are left out ({})",
    Cause.units: "it names no units, and is taken to be in the model's",
}


class Signals(Kind):
    backbones = staticmethod(shaping.backbones)
    shaped_for = staticmethod(shaping.shaped_for)
    smaller_inputs = staticmethod(shaping.smaller_inputs)

    @abstractmethod
    def format_of(self, keys: Input, listing: Listing) -> SignalFormat:
        """From the settings, and from some of the files where those say nothing."""

    @abstractmethod
    def read_all(
        self, listing: Listing, signal: SignalFormat
    ) -> Iterable[tuple[list[Entry], Recording | Unreadable]]:
        """Each recording with its entries, of which a log has one for each of its labels."""

    @abstractmethod
    def read_one(self, file: Path, signal: SignalFormat) -> Recording:
        """Raises Unreadable or OSError."""

    @abstractmethod
    def default_transforms(self, signal: SignalFormat) -> list[Any]:
        """As the config would have them."""

    def describe(self, config: Config, dataset: Dataset) -> Plan:
        for key in given_keys(config, _PHOTO_KEYS):
            raise Error(f"{key} is only for photos, and the data is recordings. Remove it.")
        signal = self.format_of(config.input, dataset.labelled)
        return replace(modelless(config, dataset, (0, 0), "gray"), signal=signal)

    def front_end(self, config: Config, plan: Plan) -> Signal:
        assert plan.signal
        return front_end_of(plan.signal, config.stream)

    def check_transforms(self, calls: Sequence[Call]) -> None:
        from pipeline.inputs.signal.batching import build_steps

        build_steps(calls)

    def store(self, job: Job) -> Stored:
        assert job.plan.signal
        spool = SignalSpool(Store(job.out, job.plan.signal), self.read_all, job.plan.shape)
        return store(job.dataset, spool, job.config.data, job.config.seed, job.out)

    def batches(
        self,
        job: Job,
        windows: np.ndarray,
        targets: "Rows",
        epochs: list[Epoch],
        batch_size: int,
        substitute: "Substitute | None" = None,
    ) -> "Batches":
        """Of these stored `windows`, each with its target."""
        from pipeline.inputs.signal.batching import WindowBatches

        augment, store = job.config.augment, store_of(job)
        transforms = augment.transforms
        if transforms is None:
            transforms = list(map(Call.model_validate, self.default_transforms(store.signal)))
        recipe = (job.config.seed, transforms, augment.mixup, augment.cutmix)
        return WindowBatches(
            targets,
            epochs,
            batch_size,
            *recipe,
            shape=job.plan.shape,
            store=store,
            windows=windows,
            substitute=substitute,
        )

    def try_transforms(self, job: Job, batches: "Batches", plain: np.ndarray) -> None:
        replace(batches, transforms=forced(batches.transforms)).augmented(
            np.arange(len(plain)), trial(job.plan.size)
        )

    def drawing(self, plan: Plan) -> Callable[[np.ndarray], np.ndarray]:
        assert plan.signal
        return partial(draw, signal=plan.signal)

    def preparation(self, job: Job) -> str:
        signal = store_of(job).signal
        frames = frames_of(signal)
        levels = _LEVELS[signal.features]
        return (
            f"The data is split {job.results(Stored).grouping}, and then cut into windows: {signal.title}. "
            f"The model sees each as {frames.count(signal.window)} steps of {frames.levels} {levels}. "
            f"{signal.columns}"
        ).strip()

    def read(self, file: Path | str, signal: SignalFormat) -> tuple[list[Stretch], list[str]]:
        """The stretches of a user's file that give a window, and doubts in words that follow its name."""
        try:
            recording = self.read_one(Path(file), signal)
            stretches = [one for one in recording.stretches if len(one.samples) >= SHORTEST * signal.window]
            if not stretches:
                raise Unreadable(
                    f"it is far shorter than the window of {signal.window / signal.rate_hz:.3g} s"
                )
        except (Unreadable, OSError) as error:
            raise Error(f"Cannot use {file}: {getattr(error, 'strerror', None) or error}.") from error
        findings = recording.findings.items()
        return stretches, [_DOUBTS[cause].format(detail) for cause, detail in findings if cause in _DOUBTS]

    def labelled(self, file: Path, signal: SignalFormat) -> list[Stretch]:
        """The stretches of a file that `read` took, with the labels that its rows have, if any."""
        return []

    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        store = store_of(job)
        return store.cut(store.windows("test")[list(rows)])

    def made_up_samples(self, job: Job, count: int) -> np.ndarray:
        return made_up_windows(store_of(job).signal, count)


def store_of(job: Job) -> Store:
    assert job.plan.signal
    return Store(job.results(Stored).folder, job.plan.signal)
