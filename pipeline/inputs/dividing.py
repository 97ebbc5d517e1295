"""Gives each decoded sample its split, or leaves it out where it would flatter a score."""

from itertools import compress

from pipeline.config.data import Data
from pipeline.data import checks
from pipeline.data.entry import few, printable
from pipeline.data.findings import Cause, Finding, found, in_words, names_of
from pipeline.data.grouping import Grouping, apart_from_test
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Splits, groups_of
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.spool import Spool
from stm32_export.errors import Error


def divide(
    samples: list[Sample], grouping: Grouping, spool: Spool, data: Data, seed: int
) -> tuple[Splits, str]:
    """And how, in words. With few groups, the test is the first to get whole ones."""
    samples, shared = apart_from_test(samples, grouping)
    by_group, unit = bool(grouping.title), spool.unit
    splits, leaked = spool.divide(samples, data, seed, by_group)
    spool.findings += shared + checks.of_copies(samples, leaked)
    if data.group and by_group:
        spool.findings += found(Cause.ungrouped, (s.entry.name for s in samples if not s.groups))
    if by_group and not any(sample.entry.split == "test" for sample in samples):
        # The user's validation split may have the very people who were drawn for the test.
        tested = groups_of(splits["test"])
        akin = {sample for sample in splits["val"] if tested.intersection(sample.groups)}
        spool.findings += found(Cause.akin, sorted({sample.entry.name for sample in akin}))
        splits["val"] = [sample for sample in splits["val"] if sample not in akin]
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


def add_others(
    splits: Splits, others: dict[str, list[Sample]], spool: Spool, seed: int, dataset: Dataset
) -> None:
    """A copy of a training sample has a label already, and the like of a held-out one flatters a score."""
    held_out = splits["val"] + splits["test"]
    labelled = {sample.content for sample in splits["train"] + held_out}
    for key, samples in others.items():
        copied = {*compress(samples, spool.are_copies(samples, held_out))}
        if key == "negatives" and (len(copied) > len(samples) / 2 or any(s.entry.truth for s in held_out)):
            copied = set()  # they show a fixed camera's scene, without what is small in it
        copied |= {sample for sample in samples if sample.content in labelled}
        spool.findings += found(Cause.copied, (sample.entry.name for sample in copied), key)
        others[key] = [sample for sample in samples if sample not in copied]

    rejected, unknown = spool.hold_out(spool.with_near_copies(others.get("negatives", [])), splits, seed)
    usable, apart = {"negatives": rejected}, groups_of(held_out + unknown) - groups_of(splits["train"])
    # Of a negative whose end alone is held out, the rest may serve as background too.
    cut = {sample.content for sample in unknown}
    rests = {sample.content: sample for sample in rejected if sample.content in cut}
    for key in ("unlabelled", "background"):
        samples = others.get(key, [])
        akin = {*compress(samples, spool.are_copies(samples, unknown))}
        akin |= {sample for sample in samples if apart.intersection(sample.groups)}
        akin -= {sample for sample in samples if sample.content in rests}
        spool.findings += found(Cause.akin, (sample.entry.name for sample in akin))
        usable[key] = [rests.get(sample.content, sample) for sample in samples if sample not in akin]

    for key in sorted(dataset.others.keys() - {"unlabelled"}):
        if not usable[key]:
            raise _nothing_left(key, dataset.others[key], spool.findings)
    splits["train"] += rejected
    added = {"unknown": unknown, "unlabelled": usable["unlabelled"]}
    splits |= {split: samples for split, samples in added.items() if samples}
    spool.keep_background(usable["background"])


def refuse_too_few(listing: Listing, splits: Splits, findings: list[Finding]) -> None:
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


def _nothing_left(key: str, listing: Listing, findings: list[Finding]) -> Error:
    own = [it for it in findings if it.about == key or it.name.startswith(f"{listing.path.name}/")]
    causes = " ".join(in_words(own, KINDS[listing.kind])) or "All are of people who are held out."
    return Error(printable(f"Nothing is left of data.{key}. {causes} Give other files in {listing.path}."))
