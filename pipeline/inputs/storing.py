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
from pipeline.data.grouping import NO_GROUPS, Grouping, apart_from_test, are_people, grouping_of
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Splits, assign, groups_of, hold_out_negatives, take_of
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

    unit: str  # what a file is called, where it is split whole
    native_size: tuple[int, int]
    findings: list[Finding]
    reading: dict[str, Counter[str]]  # by topic, each way in which files were read

    @abstractmethod
    def decode(self, listing: Listing, folder: str = "") -> list[Sample]:
        """Sorted. `folder` tells its files from those of the labelled data, in messages."""

    @abstractmethod
    def shape(self, split: str) -> tuple[int, int, int]: ...

    @abstractmethod
    def rows(self, split: str, samples: list[Sample]) -> tuple[list[Row], Iterable[bytes]]:
        """The model's inputs that the samples give, and the bytes of those."""

    def divide(
        self, samples: list[Sample], data: Data, seed: int, by_group: bool
    ) -> tuple[Splits, list[Sample]]:
        return assign(samples, seed, data.val_fraction, data.test_fraction, by_group)

    def with_near_copies(self, samples: list[Sample]) -> list[Sample]:
        """Those that differ only as two savings of one do now have the same `content`."""
        return samples

    def are_copies(self, samples: list[Sample], originals: list[Sample]) -> list[bool]:
        contents = {sample.content for sample in originals}
        return [sample.content in contents for sample in samples]

    def keep_background(self, samples: list[Sample]) -> None:  # noqa: B027
        """Takes what data.background holds."""


def origin_of(sample: Sample) -> Origin:
    name = printable(sample.entry.name)
    return Origin(name, sample.entry.label, printable((*sample.groups, take_of(name))[0]), sample.entry.truth)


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

    grouping = grouping_of(labelled, data.group, kind)
    labelled = spool.with_near_copies(grouping.marked(labelled))
    splits, how = _split(labelled, grouping, spool, data, seed)
    _refuse_too_few(listing, splits, findings)
    grouped = bool(grouping.title) and (are_people(labelled) or len(listing.classes) == 1)
    _add_others(
        splits,
        {key: grouping.marked_beside(some, labelled) for key, some in others.items()},
        spool,
        seed,
        dataset,
    )

    numbers = {name: number for number, name in enumerate(listing.classes)}
    negatives, tallies = {sample.spans for sample in others.get("negatives", ())}, {}
    for split, samples in splits.items():
        rows, inputs = spool.rows(split, samples)
        labels = [
            len(numbers) if row.sample.spans in negatives else numbers.get(row.origin.label, -1)
            for row in rows
        ]
        names, origins = [row.name for row in rows], [row.origin for row in rows]
        write_split(out, split, inputs, spool.shape(split), labels, names, origins)
        tallies[split] = Counter(None if row.sample.spans in negatives else row.origin.label for row in rows)

    present = sorted(
        {entry.label for entry in listing.entries}, key=lambda n: (numbers.get(n, len(numbers)), n)
    )
    counts = {split: {label: tallies[split][label] for label in present} for split in SPLITS}
    listed = {cause.name: names_of(cause, findings) for cause in Cause}
    (out / Stored.findings_file).write_text(json.dumps({k: v for k, v in listed.items() if v}, indent=1))
    notes = [note for one in (listing, *dataset.others.values()) for note in one.notes]
    warnings = notes + in_words(findings + checks.of_classes(counts, listing.classes), kind)
    reading = _reading(listing, spool, splits, how, grouping)
    lost = any(warning.startswith(("Left out", "Skipped")) for warning in warnings)
    reading.setdefault("Left out", "what the warnings name" if lost else "nothing")
    return Stored(
        counts=counts,
        findings={cause: len(names) for cause, names in listed.items()},
        warnings=list(map(printable, warnings)),
        native_size=spool.native_size,
        train_size=spool.shape("train")[:2],
        negatives=tallies["train"][None],
        unknown=tallies.get("unknown", Counter()).total(),
        unlabelled=tallies.get("unlabelled", Counter()).total(),
        grouping=how,
        grouped=grouped,
        reading=reading,
    )


def _reading(listing: Listing, spool: Spool, splits: Splits, how: str, grouping: Grouping) -> dict[str, str]:
    reading = listing.reading | {
        topic: few((way for way, _ in ways.most_common()), 3) for topic, ways in spool.reading.items()
    }
    given = [split for split in SPLITS[1:] if any(entry.split == split for entry in listing.entries)]
    parts = [f"{' and '.join(given)} as the data has {'them' if len(given) > 1 else 'it'}"] if given else []
    if len(given) < 2:
        parts.append(f"{how} (data.group{f'={NO_GROUPS} ignores them' * grouping.guessed})")
    reading["Split"] = ", the rest ".join(parts)
    for split in SPLITS[1:] if grouping.title else ():
        reading[f"In {split}"] = few(
            sorted({sample.groups[0] for sample in splits[split] if sample.groups}), 8
        )
    return {topic: printable(text) for topic, text in reading.items() if text}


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


def _split(
    samples: list[Sample], grouping: Grouping, spool: Spool, data: Data, seed: int
) -> tuple[Splits, str]:
    """And how, in words. With few groups, the test is the first to get whole ones."""
    samples, shared = apart_from_test(samples, grouping)
    by_group, unit = bool(grouping.title), spool.unit
    splits, leaked = spool.divide(samples, data, seed, by_group)
    spool.findings += shared + checks.of_copies(samples, leaked)
    if data.group and by_group:
        spool.findings += found(Cause.ungrouped, (s.entry.name for s in samples if not s.groups))
    ways = [f"by {grouping.title or unit}"]
    if by_group and not splits["test"] and not data.group:
        spool.findings += found(Cause.ungroupable, groups_of(samples))
        splits, ways = spool.divide(samples, data, seed, by_group=False)[0], [f"by {unit}"]
    elif by_group and splits["test"] and not splits["val"]:
        test = [sample._replace(entry=sample.entry._replace(split="test")) for sample in splits["test"]]
        splits = spool.divide(splits["train"] + test, data, seed, by_group=False)[0]
        ways.append(f"for validation by {unit}")
    if by_time := names_of(Cause.by_time, spool.findings):
        all_by_time = not by_group and len(by_time) == len({sample.entry.label for sample in samples})
        ways = [*([] if all_by_time else ways), f"by time for {few(by_time)}"]
    return splits, ", and ".join(ways)


def _add_others(
    splits: Splits, others: dict[str, list[Sample]], spool: Spool, seed: int, dataset: Dataset
) -> None:
    """A copy of a training sample has a label already, and the like of a held-out one flatters a score."""
    trained, held_out = {sample.content for sample in splits["train"]}, splits["val"] + splits["test"]
    for key, samples in others.items():
        copied = {*compress(samples, spool.are_copies(samples, held_out))}
        copied |= {sample for sample in samples if sample.content in trained}
        spool.findings += found(Cause.copied, (sample.entry.name for sample in copied), key)
        others[key] = [sample for sample in samples if sample not in copied]

    rejected, unknown = hold_out_negatives(spool.with_near_copies(others.get("negatives", [])), splits, seed)
    usable, apart = {"negatives": rejected}, groups_of(held_out + unknown) - groups_of(splits["train"])
    for key in ("unlabelled", "background"):
        samples = others.get(key, [])
        akin = {*compress(samples, spool.are_copies(samples, unknown))}
        akin |= {sample for sample in samples if apart.intersection(sample.groups)}
        spool.findings += found(Cause.akin, (sample.entry.name for sample in akin))
        usable[key] = [sample for sample in samples if sample not in akin]

    for key, listing in dataset.others.items():
        if key != "unlabelled" and not usable[key]:
            own = [
                it for it in spool.findings if it.about == key or it.name.startswith(f"{listing.path.name}/")
            ]
            causes = in_words(own, KINDS[listing.kind]) or ["All are of people who are held out."]
            raise Error(
                printable(
                    f"Nothing is left of data.{key}. {' '.join(causes)} Give other files in {listing.path}."
                )
            )
    splits["train"] += rejected
    splits |= {
        name: some for name, some in (("unknown", unknown), ("unlabelled", usable["unlabelled"])) if some
    }
    spool.keep_background(usable["background"])
