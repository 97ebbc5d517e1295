"""Decodes each recording once, into one file of samples."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import IO

from pipeline.data.entry import Entry, printable
from pipeline.data.listing import Listing
from pipeline.data.splitting import Sample
from pipeline.inputs.signal.recording import Recording, Stretch, Unreadable
from pipeline.inputs.signal.splitting import Piece
from pipeline.inputs.signal.windows import SHORTEST
from pipeline.runs.signal_format import SignalFormat

# Each recording of a listing with its entries, of which a log has one for each of its labels.
Reader = Callable[[Listing, SignalFormat], Iterable[tuple[list[Entry], Recording | Unreadable]]]


@dataclass
class Spool:
    """Writes the samples of each usable stretch, and keeps an account of the rest."""

    file: IO[bytes]
    signal: SignalFormat
    read: Reader
    problems: dict[str, str] = field(default_factory=dict)
    findings: dict[str, list] = field(default_factory=lambda: defaultdict(list))
    written: int = 0

    def decode(self, listing: Listing, folder: str = "") -> list[Piece]:
        """`folder` tells its files from those of the labelled data, in messages."""
        pieces: list[Piece] = []
        for entries, recording in self.read(listing, self.signal):
            name = printable(folder + entries[0].name)
            if isinstance(recording, Unreadable):
                self.problems[name] = str(recording)
                continue
            found = dict(recording.findings)
            if "silent" in found and entries[0].label in self.signal.idle:
                del found["silent"]
            usable = [s for s in recording.stretches if len(s.samples) >= SHORTEST * self.signal.window]
            if lost := sum(len(s.samples) for s in recording.stretches) - sum(len(s.samples) for s in usable):
                found["short"] = f"{lost / self.signal.rate_hz:.3g} s"
            for kind, detail in found.items():
                self.findings[kind].append(f"{name} ({detail})" if detail else name)
            for entry in entries if "silent" not in found else ():
                pieces += self._write(entry, [s for s in usable if _belongs(s, entry)])
        return sorted(pieces)

    def _write(self, entry: Entry, stretches: list[Stretch]) -> Iterator[Piece]:
        content = b"".join(stretch.samples.tobytes() for stretch in stretches)
        self.file.write(content)
        # Silence is the same in every recording of it, and no leak.
        sample = Sample(entry, sha256(content if any(content) else entry.name.encode()).digest())
        for stretch in stretches:
            first, self.written = self.written, self.written + len(stretch.samples)
            yield Piece(sample, first, self.written, stretch.start)


def _belongs(stretch: Stretch, entry: Entry) -> bool:
    return stretch.label is None or not entry.label or _spelling(stretch.label) == _spelling(entry.label)


def _spelling(label: str) -> str:
    """The listing has settled on one spelling for each class, and the rows of a log have not."""
    return unicodedata.normalize("NFC", label).strip().casefold() if len(label) > 1 else label
