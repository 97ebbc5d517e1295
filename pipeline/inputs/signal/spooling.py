"""Decodes each recording once, into one file of samples, and cuts the windows from that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256

import numpy as np

from pipeline.config.data import Data
from pipeline.data.class_names import folded
from pipeline.data.entry import SPLITS, Entry, Unreadable
from pipeline.data.findings import Cause, Finding, found, in_file
from pipeline.data.listing import Listing
from pipeline.data.renaming import Renaming
from pipeline.data.splitting import Sample, Span, Splits, in_order
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.peeking import refuse_too_many_windows
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.inputs.signal.splitting import divide, without_ends
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import SHORTEST, WINDOW, windows_of
from pipeline.inputs.spool import Row, Spool, origin_of
from pipeline.progress import tracked
from pipeline.runs.signal_format import SignalFormat

_AT_ONCE = 64  # windows

# Each recording of a listing with its entries, of which a log has one for each of its labels.
Reader = Callable[[Listing, SignalFormat], Iterable[tuple[list[Entry], Recording | Unreadable]]]


class SignalSpool(Spool):
    unit = "recording"

    def __init__(self, store: Store, read: Reader, shape: tuple[int, int, int]) -> None:
        self.store, self.signal, self.native_size, self.findings = store, store.signal, shape[:2], []
        self._read, self._shape, self._written = read, shape, 0
        self.reading = defaultdict(Counter)
        self.reading["Windows"][f"{store.signal.title} (input.window_ms, input.rate_hz)"] = 1
        store.samples_file.write_bytes(b"")

    def shape(self, split: str) -> tuple[int, int, int]:
        return self._shape

    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        samples: list[Sample] = []
        for entries, recording in tracked(
            self._read(listing, self.signal), "Decoding", len({entry.name for entry in listing.entries})
        ):
            name = folder + entries[0].name
            if isinstance(recording, Unreadable):
                self.findings.append(Finding(Cause.unreadable, f"{name} ({recording})"))
                continue
            for topic, way in recording.reading.items() if not folder else ():
                self.reading[topic][way] += 1
            doubts = dict(recording.findings)
            if entries[0].label in self.signal.idle:
                doubts.pop(Cause.silent, None)
            usable = [s for s in recording.stretches if len(s.samples) >= SHORTEST * self.signal.window]
            if lost := sum(len(s.samples) for s in recording.stretches) - sum(len(s.samples) for s in usable):
                doubts[Cause.short] = f"{lost / self.signal.rate_hz:.3g} s"
            self.findings += in_file(name, doubts)
            parts, named = defaultdict(list), {stretch.split for stretch in usable}
            for stretch in usable if Cause.silent not in doubts else ():
                if entry := _entry_of(stretch, entries, named, listing.renaming):
                    parts[entry, stretch.group].append(stretch)
            samples += [self._write(*key, parts[key]) for key in sorted(parts, key=lambda key: key[0].label)]
        lengths = (span.end - span.first for sample in samples for span in sample.spans)
        refuse_too_many_windows(lengths, self.signal.window, self.signal.rate_hz)
        return sorted(samples, key=in_order)

    def divide(
        self, samples: list[Sample], data: Data, seed: int, by_group: bool
    ) -> tuple[Splits, list[Sample]]:
        splits, leaked, by_time = divide(samples, self.signal, data, seed, by_group)
        self.findings += found(Cause.by_time, by_time)
        return splits, leaked

    def hold_out(
        self, negatives: list[Sample], splits: Splits, seed: int
    ) -> tuple[list[Sample], list[Sample]]:
        trained, unknown = super().hold_out(negatives, splits, seed)
        return (trained, unknown) if unknown else without_ends(trained, self.signal)

    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        rows, places, quiet = [], [np.zeros(0, WINDOW)], Counter[str]()
        for number, sample in enumerate(samples):
            origin = origin_of(sample)
            for first, end, start_s in sample.spans:
                windows = windows_of(self.store.samples, first, end, self.signal)
                kept = windows[windows["heard"] | (origin.label in ("", *self.signal.idle))]
                kept["recording"] = number
                quiet[origin.label] += len(windows) - len(kept)
                alone = len(sample.spans) == len(windows) == 1 and not start_s
                for time in (start_s + (kept["start"] - first).clip(0) / self.signal.rate_hz).tolist():
                    name = origin.file if alone else f"{origin.file}@{time:.2f}s"
                    rows.append(Row(sample, name, origin._replace(start_s=time)))
                places.append(kept)
        self.findings += found(
            Cause.quiet, (f"{n:,} of {label} in {split}" for label, n in quiet.items() if n)
        )
        np.save(self.store.windows_file(split), windows := np.concatenate(places))
        return rows, self._inputs(windows, exact=split != "train")

    def keep_background(self, samples: list[Sample]) -> None:
        whole = [(span.first, span.first, span.end, 0, True) for sample in samples for span in sample.spans]
        np.save(self.store.windows_file("background"), np.array(whole, WINDOW))

    def _write(self, entry: Entry, group: str, stretches: list[Stretch]) -> Sample:
        spans, content = [], sha256()
        with self.store.samples_file.open("ab") as file:
            for stretch in stretches:
                file.write(samples := np.ascontiguousarray(stretch.samples).data)
                content.update(samples)
                spans.append(Span(self._written, self._written + len(stretch.samples), stretch.start))
                self._written += len(stretch.samples)
        # Silence is the same in every recording of it, and no leak.
        if not any(stretch.samples.any() for stretch in stretches):
            content = sha256(ascii((entry.name, spans)).encode())
        return Sample(entry, content.digest(), tuple(spans), (group,) if group else ())

    def _inputs(self, windows: np.ndarray, exact: bool) -> Iterator[bytes]:
        for first in tracked(range(0, len(windows), _AT_ONCE), "Cutting windows"):
            samples = self.store.cut(windows[first : first + _AT_ONCE])
            yield frames_of(self.signal).compute(samples, exact=exact).tobytes()


def _entry_of(
    stretch: Stretch, entries: list[Entry], named: set[str | None], renaming: Renaming
) -> Entry | None:
    """The listing has settled on one name for each class, and the rows have not. `named` are their splits."""

    def fit(entry: Entry) -> tuple[bool, int]:
        own = entry.split == stretch.split if stretch.split else entry.split not in named - {None}
        return own, SPLITS.index(entry.split or "train")

    label = stretch.label and folded(renaming.class_of(stretch.label))
    return max((e for e in entries if label in (None, folded(e.label)) or not e.label), key=fit, default=None)
