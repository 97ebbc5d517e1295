"""What sound and motion share as kinds of input. What is slow to import is imported where it is needed."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.config.base import Call
from pipeline.config.input import Input
from pipeline.config.schema import Config
from pipeline.data.entry import Entry, printable
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.kind import Exhibit, Kind, Prediction, Scorer
from pipeline.inputs.signal.epoch import balanced_rows, epoch_windows
from pipeline.inputs.signal.front_end import exported_front_end, frames_of
from pipeline.inputs.signal.listening import listen, recording_accuracy
from pipeline.inputs.signal.recording import Recording, Unreadable
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.results.evaluate import MoreScore
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.training.resolution import Epoch, plan_epochs
from stm32_export.errors import Error
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

_BATCH_SIZE = 64
_WINDOWS_SEEN = 160_000  # in a whole training, fragments aside
_EPOCHS = (8, 50)
_PREVIEWED = 10
_DOUBTS = {
    "silent": "it is silent",
    "clipped": "it is clipped ({})",
    "slow": "its rate is lower than the model's",
    "gaps": "it has gaps ({})",
    "skipped": "parts are left out ({})",
    "units": "it names no units, and is taken to be in the model's",
}


class Signals(Kind):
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

    def plan(self, config: Config, dataset: Dataset) -> Plan:
        from pipeline.inputs.signal.planning import make_plan

        return make_plan(config, dataset, self.format_of)

    def check_transforms(self, calls: Sequence[Call]) -> None:
        from pipeline.inputs.signal.batching import build_steps

        build_steps(calls)

    def store(self, job: Job) -> Stored:
        assert job.plan.signal
        if job.plan.signal.columns:
            print(printable(job.plan.signal.columns))
        spool = SignalSpool(Store(job.out, job.plan.signal), self.read_all, job.plan.shape)
        return store(job.dataset, spool, job.config.data, job.config.seed, job.out)

    def schedule(self, job: Job) -> tuple[list[Epoch], int]:
        train, augment, (height, width) = job.config.train, job.config.augment, job.plan.size
        rows = len(balanced_rows(job.results(Stored).split("train").labels))
        count = int(np.clip(round(_WINDOWS_SEEN / rows), *_EPOCHS)) if train.epochs is None else train.epochs
        resolution = augment.resolution
        if job.plan.fixed_size or not resolution.model_fields_set:
            resolution = resolution.model_copy(update={"sizes": [job.plan.size]})
        epochs = plan_epochs(count, job.plan.size, resolution, augment.start_strength)
        # Only time can be shorter.
        fixed = {"height": 1} if height == 1 else {"width": width}
        return [replace(epoch, **fixed) for epoch in epochs], train.batch_size or _BATCH_SIZE

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "Batches":
        from pipeline.inputs.signal.batching import WindowBatches

        split, augment, store = job.results(Stored).split("train"), job.config.augment, store_of(job)
        windows, labels = epoch_windows(store, split, job.plan.classes, job.config.seed)
        transforms = augment.transforms
        if transforms is None:
            transforms = list(map(Call.model_validate, self.default_transforms(store.signal)))
        return WindowBatches(
            split.images,
            labels,
            job.plan.outputs,
            epochs,
            batch_size,
            job.config.seed,
            transforms,
            augment.mixup,
            augment.cutmix,
            shape=job.plan.shape,
            store=store,
            windows=windows,
        )

    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        split = job.results(Stored).split("train")
        return split.images[
            np.random.default_rng(job.config.seed).permutation(balanced_rows(split.labels))[:count]
        ]

    def preview(self, job: Job, batches: "Batches", file: Path) -> None:
        from pipeline.inputs.preview import write_preview
        from pipeline.inputs.signal.pictures import draw
        from pipeline.training.augmenting import Context

        forced = [
            c if c.code else c.model_copy(update={"arguments": c.arguments | {"p": 1}})
            for c in batches.transforms
        ]
        context = Context(step=0, epoch=0, size=job.plan.size, strength=1, rng=np.random.default_rng(0))
        replace(batches, transforms=forced).augmented(np.arange(_PREVIEWED), context)
        signal = store_of(job).signal
        write_preview(batches, self.plain_samples(job, _PREVIEWED), file, lambda sample: draw(sample, signal))

    def preparation(self, job: Job) -> str:
        signal = store_of(job).signal
        frames = frames_of(signal)
        levels = {"log_mel": "mel bands", "spectrum": "bands", "samples": "scaled values"}[signal.features]
        return (
            f"The data is split {job.results(Stored).grouping}, and then cut into windows: {signal.title}. "
            f"The model sees each as {frames.count(signal.window)} steps of {frames.levels} {levels}. "
            f"{signal.columns}"
        ).strip()

    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        from pipeline.inputs.signal.pictures import draw

        return Exhibit(draw(job.results(Stored).split(split).images[index], store_of(job).signal))

    def predict(self, file: Path | str, plan: Plan, exported: ExportedTflite, score: Scorer) -> Prediction:
        assert plan.signal
        try:
            recording = self.read_one(Path(file), plan.signal)
            doubts = [
                _DOUBTS[name].format(detail) for name, detail in recording.findings.items() if name in _DOUBTS
            ]
            return replace(listen(recording, plan, exported, score), doubts=doubts)
        except (Unreadable, OSError) as error:
            raise Error(f"Cannot classify {file}: {getattr(error, 'strerror', None) or error}.") from error

    def front_end(self, job: Job) -> FrontEnd:
        return exported_front_end(job.plan, job.results(ExportedTflite))

    def raw_samples(self, job: Job, rows: Sequence[int]) -> np.ndarray:
        store = store_of(job)
        return store.cut(store.windows("test")[list(rows)])

    def more_scores(self, job: Job, scores: np.ndarray, score: Scorer) -> list[MoreScore]:
        labels, windows = job.results(Stored).split("test").labels, store_of(job).windows("test")
        return recording_accuracy(scores[:, : len(job.plan.classes)], labels, windows)


def store_of(job: Job) -> Store:
    assert job.plan.signal
    return Store(job.results(Stored).folder, job.plan.signal)
