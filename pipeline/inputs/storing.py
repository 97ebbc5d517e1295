"""From a dataset's listings to checked splits on disk, for any kind of input and any task."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from pipeline.config.data import Data
from pipeline.data import checks
from pipeline.data.entry import SPLITS, few, printable
from pipeline.data.findings import Cause, Finding, found, in_words, names_of
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Splits, assign, group_of, hold_out_negatives
from pipeline.data.store import Origin, write_split
from pipeline.inputs.kinds import KINDS
from pipeline.results.data import Stored
from stm32_export.errors import Error


class Row(NamedTuple):
    """One input of the model."""

    sample: Sample
    name: str
    origin: Origin


class Spool(ABC):
    """A kind's part in storing. Splits depend on what is readable and what is a copy, so it waits on disk."""

    native_size: tuple[int, int]
    findings: list[Finding]

    @abstractmethod
    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        """Sorted. `folder` tells its files from those of the labelled data, in messages."""

    @abstractmethod
    def shape(self, split: str) -> tuple[int, int, int]: ...

    @abstractmethod
    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        """The model's inputs that the samples give, and the bytes of those."""

    def divide(self, samples: list[Sample], data: Data, seed: int) -> tuple[Splits, list[Sample]]:
        return assign(samples, seed, data.val_fraction, data.test_fraction, data.group)

    def are_copies(self, samples: list[Sample], originals: list[Sample]) -> list[bool]:
        contents = {sample.content for sample in originals}
        return [sample.content in contents for sample in samples]

    def keep_background(self, samples: list[Sample]) -> None:  # noqa: B027
        """Takes what data.background holds."""


def origin_of(sample: Sample) -> Origin:
    name = printable(sample.entry.name)
    return Origin(name, sample.entry.label, name, sample.entry.truth)


def store(dataset: Dataset, spool: Spool, data: Data, seed: int, out: Path) -> Stored:
    """Writes the splits and findings.json in `out`."""
    listing, kind, findings = dataset.labelled, KINDS[dataset.labelled.kind], spool.findings
    labelled = spool.decode(listing)
    others = {key: spool.decode(other, f"{other.path.name}/") for key, other in dataset.others.items()}
    if (unreadable := names_of(Cause.unreadable, findings)) and not data.skip_unreadable:
        raise Error(
            "\n  ".join([f"Cannot read {len(unreadable):,} of the {kind.file}s:", *unreadable])
            + "\nReplace or remove them, or set data.skip_unreadable=true to go on without them."
        )

    splits, leaked = spool.divide(labelled, data, seed)
    findings += checks.of_copies(labelled, leaked)
    if data.group and not names_of(Cause.by_time, findings):
        findings += checks.of_groups(splits, data.group)
    _refuse_too_few(listing, splits, findings)
    _add_others(splits, others, spool, data.group, seed)

    numbers = {name: number for number, name in enumerate(listing.classes)}
    negatives, tallies = set(others.get("negatives", ())), {}
    for split, samples in splits.items():
        rows, inputs = spool.rows(split, samples)
        labels = [
            len(numbers) if row.sample in negatives else numbers.get(row.origin.label, -1) for row in rows
        ]
        names, origins = [row.name for row in rows], [row.origin for row in rows]
        write_split(out, split, inputs, spool.shape(split), labels, names, origins)
        tallies[split] = Counter(None if row.sample in negatives else row.origin.label for row in rows)

    present = sorted(
        {entry.label for entry in listing.entries}, key=lambda n: (numbers.get(n, len(numbers)), n)
    )
    counts = {split: {label: tallies[split][label] for label in present} for split in SPLITS}
    listed = {cause.name: names_of(cause, findings) for cause in Cause}
    (out / Stored.findings_file).write_text(json.dumps({k: v for k, v in listed.items() if v}, indent=1))
    notes = [note for one in (listing, *dataset.others.values()) for note in one.notes]
    return Stored(
        counts=counts,
        findings={cause: len(names) for cause, names in listed.items()},
        warnings=list(
            map(printable, notes + in_words(findings + checks.of_classes(counts, listing.classes), kind))
        ),
        native_size=spool.native_size,
        train_size=spool.shape("train")[:2],
        negatives=tallies["train"][None],
        unknown=tallies.get("unknown", Counter()).total(),
        unlabelled=tallies.get("unlabelled", Counter()).total(),
        grouping=_grouping(data.group, names_of(Cause.by_time, findings), present),
    )


def _refuse_too_few(listing: Listing, splits: Splits, findings: list[Finding]) -> None:
    kind = KINDS[listing.kind]
    trained = {sample.entry.label for sample in splits["train"]}
    wanted = {entry.label for entry in listing.training_entries}.intersection(listing.classes)
    if (lost := sorted(wanted - trained)) or not trained:
        cause = f"Nothing is left to train {few(lost) or 'the model'} on."
    elif empty := [split for split in ("val", "test") if not splits[split]]:
        cause = (
            f"No {kind.file} is left for the {empty[0]} split. A class needs three different {kind.file}s at "
            "the very least, one each for training, validation and test; copies count as one, and so do the "
            "files of one data.group."
        )
    else:
        return
    raise Error(printable(" ".join([cause, f"Add other {kind.file}s.", *in_words(findings, kind)])))


def _add_others(
    splits: Splits, others: dict[str, list[Sample]], spool: Spool, pattern: str | None, seed: int
) -> None:
    """A copy of a training sample has a label already, and one of another would flatter the scores."""
    trained, held_out = {sample.content for sample in splits["train"]}, splits["val"] + splits["test"]
    for key, samples in others.items():
        copied = {*compress(samples, spool.are_copies(samples, held_out))}
        copied |= {sample for sample in samples if sample.content in trained}
        spool.findings += found(Cause.copied, (sample.entry.name for sample in copied), key)
        others[key] = [sample for sample in samples if sample not in copied]
        if key != "unlabelled" and not others[key]:
            raise Error(
                f"Every file of data.{key} is unreadable, silent, too short or a labelled one's copy."
            )
    rejected, unknown = hold_out_negatives(others.get("negatives", []), seed)
    unlabelled = others.get("unlabelled", [])
    akin = set(compress(unlabelled, spool.are_copies(unlabelled, unknown)))
    if pattern:
        groups = {group_of(sample.entry.name, pattern) for sample in held_out} - {None}
        akin |= {sample for sample in unlabelled if group_of(sample.entry.name, pattern) in groups}
    spool.findings += found(Cause.akin, (sample.entry.name for sample in akin))
    splits["train"] += rejected
    added = {"unknown": unknown, "unlabelled": [sample for sample in unlabelled if sample not in akin]}
    splits |= {split: samples for split, samples in added.items() if samples}
    spool.keep_background(others.get("background", []))


def _grouping(pattern: str | None, by_time: list[str], labels: list[str]) -> str:
    whole = [f"by the groups that {pattern} finds in the names" if pattern else "by recording"]
    return ", and ".join(
        whole * (len(by_time) < len(labels)) + [f"by time for {few(by_time)}"] * bool(by_time)
    )
