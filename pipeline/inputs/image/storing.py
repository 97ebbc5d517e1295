"""From a dataset's listings to checked splits on disk, with each image decoded once."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import compress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from rich.console import Console
from rich.progress import track

from pipeline.config.data import Data
from pipeline.data import checks
from pipeline.data.entry import printable
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Splits, assign, group_of, hold_out_negatives
from pipeline.data.store import write_split
from pipeline.inputs.image.decoding import Framing, Outcome, decode_all
from pipeline.inputs.image.likeness import are_copies, thumbnails
from pipeline.results.data import Stored
from stm32_export.errors import Error
from stm32_export.frontends.camera.resizing import Size


def store_images(
    dataset: Dataset,
    framing: Framing,
    native: Size,
    data: Data,
    seed: int,
    out: Path,
    color_guessed: bool = False,
) -> Stored:
    """Writes the splits and findings.json in `out`. A guessed colour is one from a look at a few files."""
    classes = dataset.labelled.classes
    # The split depends on which files are readable and which are copies, so pixels wait on disk.
    with TemporaryFile(dir=out) as scratch:
        spool = _Spool(scratch, framing)
        labelled = spool.decode(dataset.labelled)
        unlabelled, negatives = (spool.decode(it, it.path.name) if it else [] for it in _others(dataset))
        if not data.skip_unreadable:
            checks.refuse_unreadable(spool.problems)
        splits, leaked = assign(labelled, seed, data.val_fraction, data.test_fraction, data.group)
        group_warnings = checks.describe_groups(splits, data.group)
        counts = checks.count_images(splits, classes)
        checks.refuse_too_few(counts, leaked, spool.underfilled)
        findings: dict[str, list] = {
            "unreadable": [f"{name} ({problem})" for name, problem in sorted(spool.problems.items())],
            "conflicts": checks.find_conflicts(labelled),
            "duplicates": checks.find_duplicates(splits),
            "leaked": sorted(sample.entry.name for sample in leaked),
            "underfilled": sorted(spool.underfilled),
            # A few black images may well be a class.
            "dark": sorted(spool.dark) if len(spool.dark) > len(labelled) / 2 else [],
            "coloured": sorted(spool.lost_colour) if color_guessed else [],
        }

        copied = _copies_of_labelled(unlabelled + negatives, splits, spool)
        findings["copied"] = sorted(sample.entry.name for sample in copied)
        unlabelled, negatives = ([s for s in some if s not in copied] for some in (unlabelled, negatives))
        if dataset.negatives and not negatives:
            raise Error("Every image of data.negatives is unreadable or copies a labelled one. Give others.")
        rejected, unknown = hold_out_negatives(negatives, seed)
        akin = _akin_to_held_out(unlabelled, splits, unknown, data.group, spool)
        findings["akin"] = sorted(sample.entry.name for sample in akin)
        unlabelled = [sample for sample in unlabelled if sample not in akin]
        splits["train"] += rejected
        splits |= {name: some for name, some in (("unknown", unknown), ("unlabelled", unlabelled)) if some}

        numbers = {name: number for number, name in enumerate([*classes, ""])}
        for split, members in splits.items():
            labels = [-1 if split == "unlabelled" else numbers[sample.entry.label] for sample in members]
            names = [printable(sample.entry.name) for sample in members]
            write_split(out, split, spool.read(members, split), framing.shape(split), labels, names)

    (out / Stored.findings_file).write_text(json.dumps(findings, indent=1))
    notes = [note for listing in (dataset.labelled, *_others(dataset)) if listing for note in listing.notes]
    return Stored(
        counts=counts,
        findings={kind: len(found) for kind, found in findings.items()},
        warnings=list(map(printable, notes + group_warnings + checks.describe(findings, counts))),
        native_size=native,
        train_size=framing.train_size,
        negatives=len(rejected),
        unknown=len(unknown),
        unlabelled=len(unlabelled),
    )


@dataclass
class _Spool:
    """Holds each image at the deployed size, followed by its training size if that differs."""

    scratch: IO[bytes]
    framing: Framing
    problems: dict[str, str] = field(default_factory=dict)
    underfilled: list[str] = field(default_factory=list)
    dark: list[str] = field(default_factory=list)
    lost_colour: list[str] = field(default_factory=list)

    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        """`folder` tells its files from those of the labelled data, in messages."""
        samples = []
        for outcome in _with_progress(decode_all(listing, self.framing), len(listing.entries)):
            name = f"{folder}/{outcome.entry.name}" if folder else outcome.entry.name
            if outcome.problem:
                self.problems[printable(name)] = outcome.problem
                continue
            if outcome.underfilled:
                self.underfilled.append(name)
            if outcome.dark:
                self.dark.append(name)
            if outcome.lost_colour:
                self.lost_colour.append(name)
            samples.append(Sample(outcome.entry, sha256(outcome.pixels).digest(), self.scratch.tell()))
            self.scratch.write(outcome.pixels)
            if self.framing.train_size != self.framing.size:
                self.scratch.write(outcome.train_pixels)
        return sorted(samples, key=lambda sample: sample.entry[:2])

    def read(self, samples: list[Sample], split: str) -> Iterator[bytes]:
        size, deployed = math.prod(self.framing.shape(split)), math.prod(self.framing.shape("test"))
        for sample in samples:
            self.scratch.seek(sample.offset + (0 if size == deployed else deployed))
            yield self.scratch.read(size)

    def thumbnails(self, samples: list[Sample]) -> np.ndarray:
        shape = self.framing.shape("test")
        return thumbnails(np.frombuffer(one, np.uint8).reshape(shape) for one in self.read(samples, "test"))


def _others(dataset: Dataset) -> tuple[Listing | None, Listing | None]:
    return dataset.unlabelled, dataset.negatives


def _copies_of_labelled(others: list[Sample], splits: Splits, spool: _Spool) -> set[Sample]:
    """A copy of a training image has a label already, and one of another would flatter the scores."""
    if not others:
        return set()
    trained = {sample.content for sample in splits["train"]}
    scored = are_copies(spool.thumbnails(others), spool.thumbnails(splits["val"] + splits["test"]))
    return {sample for sample, same in zip(others, scored, strict=True) if same or sample.content in trained}


def _akin_to_held_out(
    unlabelled: list[Sample], splits: Splits, unknown: list[Sample], pattern: str | None, spool: _Spool
) -> set[Sample]:
    """Those of a validation or test group, and the copies of a negative that is held out."""
    akin: set[Sample] = set()
    if pattern:
        groups = {group_of(sample.entry.name, pattern) for sample in splits["val"] + splits["test"]} - {None}
        akin |= {sample for sample in unlabelled if group_of(sample.entry.name, pattern) in groups}
    if unlabelled and unknown:
        akin |= set(compress(unlabelled, are_copies(spool.thumbnails(unlabelled), spool.thumbnails(unknown))))
    return akin


def _with_progress(outcomes: Iterator[Outcome], total: int) -> Iterable[Outcome]:
    console = Console()
    return (
        track(outcomes, "Decoding", total, console=console, transient=True)
        if console.is_terminal
        else outcomes
    )
