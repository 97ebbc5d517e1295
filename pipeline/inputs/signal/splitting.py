"""Recordings are split before any window is cut: whole where a class has enough of them, or else by time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.config.data import Data
from pipeline.data.entry import SPLITS
from pipeline.data.splitting import Sample, Splits, assign, copies

_EACH_FILE = "^/?(.*)"  # as data.group
_TIME_FRACTION = 0.15


class Piece(NamedTuple):
    """A run of the stored samples."""

    sample: Sample  # the file and the label that it is of
    first: int
    end: int
    start_s: float  # into the file


class Division(NamedTuple):
    pieces: dict[str, list[Piece]]
    whole: Splits  # the recordings that lie in one split
    leaked: list[Sample]
    by_time: list[str]  # classes


def divide(pieces: list[Piece], window: int, rate_hz: float, data: Data, seed: int) -> Division:
    of_sample: dict[Sample, list[Piece]] = defaultdict(list)
    for piece in pieces:
        of_sample[piece.sample].append(piece)
    samples = list(of_sample)
    # A log with several labels is one wearer's, or one machine's.
    several = len({sample.entry.name for sample in samples}) < len(samples)
    whole, leaked = assign(
        samples, seed, data.val_fraction, data.test_fraction, data.group or (_EACH_FILE if several else None)
    )

    given = {sample.entry.split for sample in samples}
    fractions = {"val": data.val_fraction or _TIME_FRACTION, "test": data.test_fraction or _TIME_FRACTION}
    fractions = {split: fraction for split, fraction in fractions.items() if split not in given}
    ours = [group[0] for split in SPLITS if split not in given - {"train"} for group in copies(whole[split])]
    counts = Counter(sample.entry.label for sample in ours)
    divided: dict[str, list[Piece]] = {split: [] for split in SPLITS}
    by_time = []
    for label in sorted(label for label, count in counts.items() if count <= len(fractions)):
        timeline = [
            piece for sample in sorted(ours) if sample.entry.label == label for piece in of_sample[sample]
        ]
        if parts := _by_time(timeline, fractions, window, rate_hz):
            by_time.append(label)
            for split in ("train", *fractions):
                whole[split] = [sample for sample in whole[split] if sample.entry.label != label]
                divided[split] += parts[split]
    for split in SPLITS:
        divided[split] += [piece for sample in whole[split] for piece in of_sample[sample]]
        divided[split].sort()
    return Division(divided, whole, leaked, by_time)


def _by_time(
    timeline: list[Piece], fractions: dict[str, float], window: int, rate_hz: float
) -> dict[str, list[Piece]]:
    """The test takes the end, and validation what comes before. Empty if that leaves nothing to train on."""
    total, left = sum(piece.end - piece.first for piece in timeline), list(timeline)
    parts = {
        split: list(_take_from_end(left, round(fraction * total), window, rate_hz))
        for split, fraction in reversed(fractions.items())
    }
    return parts | {"train": left} if left else {}


def _take_from_end(left: list[Piece], wanted: int, window: int, rate_hz: float) -> Iterator[Piece]:
    """A cut inside a piece leaves a gap of one window, which no split has."""
    wanted = max(wanted, window)
    while left and wanted > window / 2:
        piece = left.pop()
        cut = piece.end - max(wanted, window)
        if cut - piece.first >= 2 * window:
            left.append(piece._replace(end=cut - window))
            piece = piece._replace(first=cut, start_s=piece.start_s + (cut - piece.first) / rate_hz)
        wanted -= piece.end - piece.first
        yield piece
