"""Stores whole windows alone, and keeps every normal state in training."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pipeline.config.data import Data
from pipeline.data.entry import SPLITS, Entry, Unreadable
from pipeline.data.findings import Cause, found
from pipeline.data.listing import Listing
from pipeline.data.splitting import Sample, Splits, copies, families
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.inputs.signal.splitting import divide
from pipeline.inputs.signal.spooling import Reader, SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.anomaly.labels import is_normal
from pipeline.tasks.anomaly.normal import Division, divide_normal

_FEWEST_TO_SPARE_ONE = 6  # recordings. With fewer, each may well be the only one of its state


class NormalSpool(SignalSpool):
    def __init__(self, store: Store, read: Reader, plan: Plan) -> None:
        super().__init__(store, partial(_as_watched, read, plan.classes), plan.shape)
        self._states = plan.classes

    def divide(self, samples: list[Sample], data: Data, seed: int, by_group: bool) -> Division:
        return divide_normal(samples, self._states, lambda some: self._divide(some, data, seed, by_group))

    def _divide(self, samples: list[Sample], data: Data, seed: int, by_group: bool) -> Division:
        ours = all(sample.entry.split in (None, "train") for sample in samples)
        if ours and len(families(samples, by_group)) < _FEWEST_TO_SPARE_ONE and not (by_group and data.group):
            by_group = False
            parts = [divide(some, self.signal, data, seed, by_group) for some in copies(samples)]
            splits: Splits = {name: [one for part in parts for one in part[0][name]] for name in SPLITS}
            if splits["val"] and splits["test"]:  # or they are too short for it
                self.findings += found(Cause.by_time, sorted({name for part in parts for name in part[2]}))
                return splits, []
        return super().divide(samples, data, seed, by_group)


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
