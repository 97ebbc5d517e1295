"""Hours of sound without the word, decoded a block at a time: frames to train on, and streams to hold out."""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from pipeline.data.entry import SPLITS, Entry, Unreadable, printable
from pipeline.data.findings import Cause, Finding, found, in_file
from pipeline.data.label_files import split_of_folders
from pipeline.data.listing import Listing, decoded
from pipeline.inputs.signal.recording import Recording
from pipeline.inputs.sound.files import peek, sound_blocks
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.wake.bank import BankWriter
from pipeline.tasks.wake.words import levels_of
from stm32_export.errors import Error

_LEAST_SECONDS = 60
_HELD_OUT, _PARTS = 0.25, 4  # the share that sets the threshold, and in how many stretches
_MOST_HELD_OUT_SECONDS = 10 * 3600
_DITHER = 2


class Part(NamedTuple):
    """A stretch of one file in a stream."""

    sample: int  # where it starts there
    file: str
    start_s: float


@dataclass(frozen=True)
class NegativeStream:
    """The negatives of the validation or the test split, as one stream of 16-bit samples."""

    folder: Path
    split: str

    @property
    def samples_file(self) -> Path:
        return self.folder / f"{self.split}-negatives.bin"

    @property
    def parts_file(self) -> Path:
        return self.folder / f"{self.split}-negatives.json"

    @cached_property
    def samples(self) -> np.ndarray:
        return np.memmap(self.samples_file, np.int16, "r").reshape(-1, 1)

    def place(self, sample: int, rate_hz: float) -> str:
        """The file and the time that a sample is from."""
        parts = list(map(Part._make, json.loads(self.parts_file.read_bytes())))
        part = parts[bisect_right(parts, sample, key=lambda part: part.sample) - 1]
        return f"{part.file}@{part.start_s + (sample - part.sample) / rate_hz:.1f}s"


class Negatives:
    """Stores them. `findings` gets what is left out."""

    def __init__(self, folder: Path, signal: SignalFormat, bank: BankWriter, findings: list[Finding]) -> None:
        self._folder, self._signal, self._bank, self._findings = folder, signal, bank, findings
        self._parts: dict[str, list[Part]] = {"val": [], "test": []}
        self._samples = dict.fromkeys(SPLITS, 0)
        self._held_out: set[str] = set()  # the digests of files that are, wholly or in part

    @property
    def hours(self) -> dict[str, float]:
        return {split: count / self._signal.rate_hz / 3600 for split, count in self._samples.items()}

    def store(self, listings: Sequence[Listing], words: Listing) -> None:
        """Folders named for a split keep it. Else a few long stretches are held out, in the order of the
        files' names, so that few speakers or places are on both sides."""
        listings = self._without_copies(listings, words)
        offsets, total = {}, 0
        for listing in listings:
            for entry, peeked in sorted(decoded(listing, peek), key=lambda pair: pair[0].name):
                if entry.split in (None, "train") and not isinstance(peeked, Unreadable):
                    offsets[listing.path, entry.name] = total
                    total += round(peeked[1] * self._signal.rate_hz)
        given = any(entry.split == "val" for entry in listings[0].entries)  # not a few idle clips after it
        period = max(1, total // _PARTS)
        held = not given and min(_HELD_OUT * period, _MOST_HELD_OUT_SECONDS * self._signal.rate_hz / _PARTS)

        def take(
            listing: Listing, entries: dict[str, Entry], name: str, start: int, block: np.ndarray
        ) -> None:
            if (split := (entry := entries[name]).split) in ("val", "test"):
                return self._keep(split, entry, start, block)
            places = offsets.get((listing.path, name), 0) + start + np.arange(len(block))
            holding = places % period >= period - held
            edges = [0, *(np.flatnonzero(np.diff(holding)) + 1).tolist(), len(block)]
            for first, end in pairwise(edges):
                self._keep("val" if holding[first] else "train", entry, start + first, block[first:end])

        for listing in listings:
            self.read(listing, partial(take, listing, {entry.name: entry for entry in listing.entries}))
        # A few idle clips would show far less of the rate than the sound that is held out.
        has_test = any(entry.split == "test" for entry in listings[0].entries)
        least = max(_LEAST_SECONDS / 6 * self._signal.rate_hz, 0 if has_test else self._samples["val"] / 2)
        if 0 < self._samples["test"] < least:
            self._findings += found(Cause.no_stream, {part.file for part in self._parts["test"]})
            self._samples["test"] = 0
        for split, parts in self._parts.items():
            NegativeStream(self._folder, split).parts_file.write_text(json.dumps(parts))

    def without_held_out(self, background: Listing, words: Listing) -> Listing:
        """Training mixes the background in, so it may hold no take and no sound that is held out."""
        spoken = {entry.digest for entry in words.entries}
        for cause, digests in ((Cause.copied, spoken), (Cause.akin, self._held_out)):
            copies = {entry.name for entry in background.entries if entry.digest and entry.digest in digests}
            self._findings += found(cause, sorted(copies), "background")
            background = replace(background, entries=[e for e in background.entries if e.name not in copies])
        return background

    def check(self) -> None:
        train, val, _ = (3600 * hours for hours in self.hours.values())
        if train + val < _LEAST_SECONDS or min(train, val) < _LEAST_SECONDS / 6:
            raise Error(
                f"The negatives give {train:.0f} s of sound to train on and {val:.0f} s to set the threshold "
                f"by. A wake word needs {_LEAST_SECONDS} s at the very least, and hours to be of use."
            )

    def read(self, listing: Listing, take: Callable[[str, int, np.ndarray], object]) -> None:
        """`take` gets each block that is not silent, with its file's name and its place there."""

        def decode(name: str, file: IO[bytes]) -> Recording:
            told, start = Recording([]), 0
            for block in sound_blocks(name, file, self._signal.rate_hz, told):
                if len(block) and int(block.max()) - int(block.min()) > _DITHER:
                    take(name, start, block)
                start += len(block)
            return told

        for entry, told in decoded(listing, decode):
            doubts = {Cause.unreadable: str(told)} if isinstance(told, Unreadable) else told.findings
            self._findings += in_file(f"{listing.path.name}/{entry.name}", doubts)

    def _keep(self, split: str, entry: Entry, start: int, samples: np.ndarray) -> None:
        if split == "train":
            self._bank.add(levels_of(samples, self._signal))
        else:
            self._held_out.add(entry.digest)
            self._parts[split].append(
                Part(self._samples[split], printable(entry.name), start / self._signal.rate_hz)
            )
            with NegativeStream(self._folder, split).samples_file.open("ab") as file:
                file.write(samples.tobytes())
        self._samples[split] += len(samples)

    def _without_copies(self, listings: Sequence[Listing], words: Listing) -> list[Listing]:
        """Of a file that is there twice, the one in the test or else in validation stays."""
        spoken, firsts, kept = {entry.digest for entry in words.entries}, dict[str, Entry](), []
        for listing in listings:
            entries = [e._replace(split=e.split or split_of_folders(e.name)) for e in listing.entries]
            own = []
            for entry in sorted(entries, key=lambda entry: -SPLITS.index(entry.split or "train")):
                if entry.digest and entry.digest in spoken:
                    self._findings.append(Finding(Cause.copied, entry.name, "negatives"))
                elif (first := firsts.setdefault(entry.digest or entry.name, entry)) is not entry:
                    self._findings.append(Finding(Cause.duplicates, f"{first.name} = {entry.name}"))
                else:
                    own.append(entry)
            kept.append(replace(listing, entries=sorted(own, key=lambda entry: entry.name)))
        return kept
