"""The data stage of a wake word: each take is found and split, and the negatives are kept as they flow."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from pipeline.config.data import Data
from pipeline.data.findings import Cause, Finding, found
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Span, Splits, assign, families
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.kind import Signals
from pipeline.inputs.signal.spooling import SignalSpool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import WINDOW
from pipeline.inputs.spool import Row, origin_of
from pipeline.inputs.storing import store
from pipeline.runs.job import Job
from pipeline.tasks.wake.bank import BankWriter
from pipeline.tasks.wake.negatives import Negatives
from pipeline.tasks.wake.results import StoredWords
from pipeline.tasks.wake.shaping import LAST_FRAMES, only
from pipeline.tasks.wake.words import CLIP_FRAMES, Extent, aligned, find_words, levels_of

_AROUND = 40  # frames of a long recording that go with a take, on either side
_USUAL = (0.45, 2)  # a take's length, as a share of its word's median


def store_words(job: Job, kind: Signals) -> StoredWords:
    assert job.plan.signal
    signal, dataset = job.plan.signal, job.dataset
    spool = _WordSpool(Store(job.out, signal), kind.read_all, job.plan.shape)
    bank = BankWriter(job.out / StoredWords.bank_file, job.plan.shape[2])
    words, idle = only(dataset.labelled, job.plan.classes), only(dataset.labelled, list(signal.idle))

    negatives = Negatives(job.out, signal, bank, spool.findings)
    negatives.store([listing for listing in (dataset.negatives, idle) if listing and listing.entries], words)
    speech = (1, bank.frames)
    if dataset.background:
        background = negatives.without_held_out(dataset.background, words)
        negatives.read(background, lambda name, start, block: bank.add(levels_of(block, signal)))
    noise = (speech[1], bank.frames)

    notes = [note for listing in (words, *dataset.others.values()) for note in listing.notes]
    stored = store(Dataset(replace(words, notes=notes)), spool, job.config.data, job.config.seed, job.out)
    negatives.check()
    spool.bank_takes(bank, job.plan.classes, job.out / StoredWords.takes_file)
    train, val, test = (duration(hours) for hours in negatives.hours.values())
    heard = f"{train} to train on, and {val} to set the threshold by"
    heard += f"; {test} to test on" * bool(negatives.hours["test"])
    heard += f" (with the folders {', '.join(signal.idle)}: input.idle)" * bool(signal.idle)
    return StoredWords(
        **dict(stored) | {"reading": stored.reading | {"Negatives": heard}},
        hours=negatives.hours,
        speech=speech,
        noise=noise,
    )


def duration(hours: float) -> str:
    if hours >= 1.5:
        return f"{hours:,.1f} hours"
    return f"{60 * hours:.0f} minutes" if hours >= 1.5 / 60 else f"{3600 * hours:.0f} seconds"


class _WordSpool(SignalSpool):
    """A sample's spans are its takes, each with the silence around it."""

    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        self._words: dict[Span, Extent] = {}
        self._takes: dict[str, list[tuple[str, Span]]] = {}
        samples = [self._cut_up(sample) for sample in super().decode(listing, folder)]
        lengths: dict[str, list[int]] = defaultdict(list)
        for sample in samples:
            if sample.entry.split != "test":
                lengths[sample.entry.label] += [self._words[span].length for span in sample.spans]
        usual = {label: median(some) for label, some in lengths.items() if some}
        samples = [self._without_odd_takes(sample, usual.get(sample.entry.label, 0)) for sample in samples]
        seconds = frames_of(self.signal).step / self.signal.rate_hz
        self.reading["Words"].update(f"{label} lasts {n * seconds:.1f} s" for label, n in usual.items())
        return [sample for sample in samples if sample.spans]

    def divide(
        self, samples: list[Sample], data: Data, seed: int, by_group: bool
    ) -> tuple[Splits, list[Sample]]:
        """A word is split take by take if it has too few recordings, or one has most of its takes."""
        lacking = len({"val", "test"} - {sample.entry.split for sample in samples})
        held_out = {sample.content for sample in samples if sample.entry.split in ("val", "test")}
        ours = [sample for sample in samples if sample.content not in held_out]  # `assign` drops their copies
        counts = Counter(family[0].entry.label for family in families(ours))
        takes_of = Counter(sample.entry.label for sample in ours for _ in sample.spans)
        long = [sample for sample in ours if lacking and len(sample.spans) > 1 and not by_group]
        words = {
            sample.entry.label
            for sample in long
            if counts[sample.entry.label] <= lacking or len(sample.spans) > takes_of[sample.entry.label] / 2
        }
        parted = [sample for sample in long if sample.entry.label in words]
        self.findings += found(Cause.by_take, {sample.entry.label for sample in parted})
        takes = [
            Sample(s.entry, s.content + bytes(str(number), "ascii"), (span,), (f"{s.entry.name} {number}",))
            for s in parted
            for number, span in enumerate(s.spans)
        ]
        whole = [s if by_group else s._replace(groups=()) for s in samples if s not in parted]
        return assign(whole + takes, seed, data.val_fraction, data.test_fraction, by_group or bool(takes))

    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        """A take's window is the one in which the model should hear it best."""
        rows, places, step = [], [], frames_of(self.signal).step
        for number, sample in enumerate(samples):
            origin = origin_of(sample)
            for span in sample.spans:
                word = self._words[span]
                end = span.first + (word.end + LAST_FRAMES // 2) * step
                places.append((end - self.signal.window, span.first, span.end, number, True))
                time = span.start_s + word.start * step / self.signal.rate_hz
                alone = len(sample.spans) == 1 and not span.start_s
                name = origin.file if alone else f"{origin.file}@{time:.2f}s"
                rows.append(Row(sample, name, origin._replace(start_s=time)))
        self._takes[split] = [(sample.entry.label, span) for sample in samples for span in sample.spans]
        np.save(self.store.windows_file(split), windows := np.array(places, WINDOW))
        return rows, self._inputs(windows, exact=True)

    def bank_takes(self, bank: BankWriter, classes: list[str], file: Path) -> None:
        """Adds the training and validation takes to the bank, and writes what it has to know of them."""
        labels, validation, bounds, knots = [], [], [], []
        for number, name in enumerate(classes):
            takes, starts = [], []
            for split in ("train", "val"):
                for span in (span for label, span in self._takes[split] if label == name):
                    levels, word = self._levels(span), self._words[span]
                    takes.append(levels[word.start : word.end])
                    first = bank.add(levels, takes[-1].max())
                    starts.append(first + word.start)
                    bounds.append((first, bank.frames))
                    validation.append(split == "val")
            labels += [number] * len(takes)
            knots.append(aligned(takes) + np.array(starts)[:, None])
        np.savez(file, labels=labels, validation=validation, bounds=bounds, knots=np.concatenate(knots))

    def _levels(self, span: Span) -> np.ndarray:
        return levels_of(self.store.samples[span.first : span.end], self.signal)

    def _cut_up(self, sample: Sample) -> Sample:
        (whole,), frames = sample.spans, frames_of(self.signal)
        levels = self._levels(whole)
        words = find_words(levels)
        if _always_counts(sample, len(levels)) or (words and len(levels) <= CLIP_FRAMES):
            self._words[whole] = words[0] if words else Extent(0, len(levels))
            return sample
        if not words:
            self.findings.append(Finding(Cause.wordless, sample.entry.name))
        between = [0, *((before.end + after.start) // 2 for before, after in pairwise(words)), len(levels)]
        spans = []
        for word, (low, high) in zip(words, pairwise(between), strict=False):
            low, high = max(low, word.start - _AROUND), min(high, word.end + _AROUND)
            first, end = low * frames.step, (high - 1) * frames.step + frames.size
            spans.append(Span(whole.first + first, whole.first + end, first / self.signal.rate_hz))
            self._words[spans[-1]] = Extent(word.start - low, word.end - low)
        return sample._replace(spans=tuple(spans))

    def _without_odd_takes(self, sample: Sample, usual: float) -> Sample:
        kept, frames = [], frames_of(self.signal)
        for span in sample.spans:
            word = self._words[span]
            clip = len(sample.spans) == 1 and _always_counts(sample, 0)
            if clip or _USUAL[0] * usual <= word.length <= _USUAL[1] * usual:
                kept.append(span)
            else:
                time = span.start_s + word.start * frames.step / self.signal.rate_hz
                self.findings.append(Finding(Cause.wordless, f"{sample.entry.name}@{time:.1f}s"))
        return sample._replace(spans=tuple(kept))


def _always_counts(sample: Sample, frames: int) -> bool:
    """A clip of the user's own test is scored, however hard it is to make out."""
    return sample.entry.split == "test" and frames <= CLIP_FRAMES
