"""Stores whole windows alone, and keeps every normal state in training."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.config.data import Data
from pipeline.data.entry import SPLITS, Entry, Unreadable
from pipeline.data.findings import Cause, found
from pipeline.data.listing import Listing
from pipeline.data.splitting import Sample, Splits, copies, families
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.inputs.signal.splitting import divide
from pipeline.inputs.signal.spooling import Reader, SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import windows_of
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.anomaly.labels import is_normal
from pipeline.tasks.anomaly.normal import Division, divide_normal
from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.fitting import is_unlike

_FEWEST_TO_SPARE_ONE = 6  # recordings. With fewer, each may well be the only one of its state
_COMPARED = 5  # windows of a recording


class NormalSpool(SignalSpool):
    def __init__(self, store: Store, read: Reader, plan: Plan) -> None:
        super().__init__(store, partial(_as_watched, read, plan.classes), plan.shape)
        self._states, self._features = plan.classes, Features.planned(plan)

    def divide(self, samples: list[Sample], data: Data, seed: int, by_group: bool) -> Division:
        return divide_normal(samples, self._states, lambda some: self._divide(some, data, seed, by_group))

    def _divide(self, samples: list[Sample], data: Data, seed: int, by_group: bool) -> Division:
        ours = all(sample.entry.split in (None, "train") for sample in samples)
        if not ours or (by_group and data.group):
            return super().divide(samples, data, seed, by_group)
        if len(families(samples, by_group)) >= _FEWEST_TO_SPARE_ONE:
            splits, leaked = super().divide(samples, data, seed, by_group)
            if by_group or not self._takes_a_state(splits):
                return splits, leaked
        parts = [divide(some, self.signal, data, seed, by_group=False) for some in copies(samples)]
        splits = {name: [one for part in parts for one in part[0][name]] for name in SPLITS}
        if not (splits["val"] and splits["test"]):  # they are too short for it
            return super().divide(samples, data, seed, by_group=False)
        self.findings += found(Cause.by_time, sorted({name for part in parts for name in part[2]}))
        return splits, []

    def _takes_a_state(self, splits: Splits) -> bool:
        """Whether the test has a recording that none of the others is like."""
        others = np.concatenate([self._features_of(one) for one in splits["train"] + splits["val"]])
        tested = map(self._features_of, splits["test"])
        return any(len(own) >= _COMPARED and is_unlike(own, others) for own in tested)

    def _features_of(self, sample: Sample) -> np.ndarray:
        """Of a few windows, evenly spread."""
        windows = np.concatenate(
            [windows_of(self.store.samples, first, end, self.signal) for first, end, _ in sample.spans]
        )
        some = self.store.cut(windows[:: max(1, len(windows) // _COMPARED)])
        return self._features.of(frames_of(self.signal).compute(some, exact=False))


def _as_watched(
    read: Reader, states: list[str], listing: Listing, signal: SignalFormat
) -> Iterator[tuple[list[Entry], Recording | Unreadable]]:
    for entries, recording in read(listing, signal):
        if isinstance(recording, Recording):
            findings, whole = dict(recording.findings), whole_windows(recording.stretches, signal)
            if not is_normal(entries[0].label, states):  # a dead sensor may be the very fault
                findings.pop(Cause.silent, None)
            if lost := _samples_in(recording.stretches) - _samples_in(whole):
                findings[Cause.short] = f"{lost / signal.rate_hz:.3g} s"
            recording = replace(recording, stretches=whole, findings=findings)
        yield entries, recording


def whole_windows(stretches: list[Stretch], signal: SignalFormat) -> list[Stretch]:
    """A shorter stretch would have to be padded, which looks like a sensor that is stuck."""
    return [stretch for stretch in stretches if len(stretch.samples) >= signal.window]


def _samples_in(stretches: list[Stretch]) -> int:
    return sum(len(stretch.samples) for stretch in stretches)
