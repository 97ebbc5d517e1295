"""Motion and vibration as a kind of input."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.config.input import Input
from pipeline.config.schema import Config
from pipeline.data.entry import Entry, Unreadable
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.kind import Exhibit
from pipeline.inputs.motion.chart import chart
from pipeline.inputs.motion.choosing import motion_format
from pipeline.inputs.motion.reading import read_recording, read_recordings
from pipeline.inputs.signal.kind import Signals, store_of
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat, triads
from stm32_export.errors import Error


class Motion(Signals):
    def describe(self, config: Config, dataset: Dataset) -> Plan:
        if dataset.background:
            raise Error("data.background is only for sound, and the data is a sensor's logs. Remove it.")
        return super().describe(config, dataset)

    def format_of(self, keys: Input, listing: Listing) -> SignalFormat:
        return motion_format(keys, listing)

    def read_all(
        self, listing: Listing, signal: SignalFormat
    ) -> Iterator[tuple[list[Entry], Recording | Unreadable]]:
        return read_recordings(listing, signal)

    def read_one(self, file: Path, signal: SignalFormat) -> Recording:
        return read_recording(file, signal)

    def labelled(self, file: Path, signal: SignalFormat) -> list[Stretch]:
        try:
            return read_recording(file, signal, with_labels=True).stretches
        except (Unreadable, OSError) as error:
            raise Error(f"Cannot read the labels of {file}: {error}.") from error

    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        store = store_of(job)
        (window,) = store.cut(store.windows(split)[[index]])
        return replace(super().exhibit(job, split, index), svg=chart(window, store.signal))

    def default_transforms(self, signal: SignalFormat) -> list[Any]:
        rotate = ["Rotate"] if triads([channel.name for channel in signal.channels]) else []
        # A machine's speed and loudness may be what tells its states apart.
        speed, db = (0.02, 1.5) if signal.features == "spectrum" else (0.15, 2)
        return [{"Shift": {"limit": 0.25}}, {"Speed": {"limit": speed}}, *rotate, {"Gain": {"db": [-db, db]}}]


KIND = Motion()
