"""Recordings are split before any window is cut: whole where a class has enough of them, or else by time."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.config.data import Data
from pipeline.data.splitting import Sample, Span, Splits, assign, copies, families, in_order
from pipeline.runs.signal_format import SignalFormat

_TIME_FRACTION = 0.15

_Timeline = list[tuple[Sample, Span]]


def divide(
    samples: list[Sample], signal: SignalFormat, data: Data, seed: int, by_group: bool
) -> tuple[Splits, list[Sample], list[str]]:
    """What `assign` gives, and the classes that are split by time."""
    splits, leaked = assign(samples, seed, data.val_fraction, data.test_fraction, by_group)
    if by_group:
        return splits, leaked, []

    given = {sample.entry.split for sample in samples}
    fractions = {"test": data.test_fraction or _TIME_FRACTION, "val": data.val_fraction or _TIME_FRACTION}
    fractions = {split: fraction for split, fraction in fractions.items() if split not in given}
    ours = sorted(
        (alike[0] for split in ("train", *fractions) for alike in copies(splits[split])), key=in_order
    )
    counts = Counter(label for family in families(ours) for label in {s.entry.label for s in family})
    by_time = []
    for label in sorted(label for label, count in counts.items() if count <= len(fractions)):
        left = [(sample, span) for sample in ours if sample.entry.label == label for span in sample.spans]
        total = sum(span.end - span.first for _, span in left)
        # The test takes the end, and validation what comes before.
        parts = {
            split: list(_take_from_end(left, round(share * total), signal))
            for split, share in fractions.items()
        }
        if left:
            by_time.append(label)
            for split, timeline in (parts | {"train": left}).items():
                whole = [sample for sample in splits[split] if sample.entry.label != label]
                splits[split] = sorted(whole + _joined(timeline), key=in_order)
    return splits, leaked, by_time


def without_ends(samples: list[Sample], signal: SignalFormat) -> tuple[list[Sample], list[Sample]]:
    """For recordings too few to spare one: what is left of them, and the end of each that is long."""
    kept: _Timeline = []
    ends: _Timeline = []
    for alike in copies(samples):
        left = [(alike[0], span) for span in alike[0].spans]
        if (wanted := round(_TIME_FRACTION * sum(span.end - span.first for _, span in left))) > signal.window:
            ends += _take_from_end(left, wanted, signal)
        kept += left
    return _joined(kept), _joined(ends)


def _take_from_end(left: _Timeline, wanted: int, signal: SignalFormat) -> Iterator[tuple[Sample, Span]]:
    """A cut inside a span leaves a gap of one window, which no split has."""
    window = signal.window
    wanted = max(wanted, window)
    while left and wanted > window / 2:
        sample, span = left.pop()
        cut = span.end - max(wanted, window)
        if cut - span.first >= 2 * window:
            left.append((sample, span._replace(end=cut - window)))
            span = Span(cut, span.end, span.start_s + (cut - span.first) / signal.rate_hz)
        wanted -= span.end - span.first
        yield sample, span


def _joined(timeline: _Timeline) -> list[Sample]:
    spans = defaultdict(list)
    for sample, span in timeline:
        spans[sample].append(span)
    return [sample._replace(spans=tuple(sorted(some))) for sample, some in spans.items()]
