"""From a dataset's listings to checked splits on disk, for any kind of input and any task."""

import json
from collections import Counter
from pathlib import Path

from pipeline.config.data import Data
from pipeline.data import checks
from pipeline.data.entry import SPLITS, Entry, few, printable
from pipeline.data.findings import Cause, in_words, names_of
from pipeline.data.grouping import NO_GROUPS, Grouping, are_people, grouping_of
from pipeline.data.listing import Dataset, Listing
from pipeline.data.splitting import Sample, Splits
from pipeline.data.store import write_split
from pipeline.inputs.dividing import add_others, divide, refuse_too_few
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.spool import Spool
from pipeline.results.data import Stored
from stm32_export.errors import Error


def store(dataset: Dataset, spool: Spool, data: Data, seed: int, out: Path) -> Stored:
    """Writes the splits and findings.json in `out`."""
    listing, kind, findings = dataset.labelled, KINDS[dataset.labelled.kind], spool.findings
    labelled = [s._replace(groups=(s.entry.group,)) if s.entry.group else s for s in spool.decode(listing)]
    others = {key: spool.decode(other, f"{other.path.name}/") for key, other in dataset.others.items()}
    if (unreadable := names_of(Cause.unreadable, findings)) and not data.skip_unreadable:
        raise Error(
            "\n  ".join([f"Cannot read {len(unreadable):,} of the {kind.file}s:", *unreadable])
            + "\nReplace or remove them, or set data.skip_unreadable=true to go on without them."
        )

    grouping = grouping_of(labelled, data.group, kind)
    labelled = spool.with_near_copies(grouping.marked(labelled))
    splits, how = divide(labelled, grouping, spool, data, seed)
    refuse_too_few(listing, splits, findings)
    grouped = bool(grouping.title) and (are_people(labelled) or len(listing.classes) == 1)
    others = {key: grouping.marked_beside(samples, labelled) for key, samples in others.items()}
    add_others(splits, others, spool, seed, dataset)

    negatives = {sample.entry for sample in others.get("negatives", ())}
    tallies = {
        split: _write(out, split, splits[split], spool, listing.classes, negatives) for split in splits
    }
    labels = {entry.label for entry in listing.entries}
    present = [*filter(labels.__contains__, listing.classes), *sorted(labels.difference(listing.classes))]
    counts = {split: {label: tallies[split][label] for label in present} for split in SPLITS}
    listed = {cause.name: names_of(cause, findings) for cause in Cause}
    (out / Stored.findings_file).write_text(json.dumps({k: v for k, v in listed.items() if v}, indent=1))
    notes = [note for one in (listing, *dataset.others.values()) for note in one.notes]
    warnings = notes + in_words(findings + checks.of_classes(counts, listing.classes), kind)
    reading = _reading(listing, spool, splits, how, grouping)
    lost = [reading.pop("Left out")] if "Left out" in reading else []
    if unreadable or any("Left out" in warning for warning in warnings):
        lost.append("what the warnings name")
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
        reading=reading | {"Left out": "; ".join(lost) or "nothing"},
    )


def _write(
    out: Path,
    split: str,
    samples: list[Sample],
    spool: Spool,
    classes: list[str],
    negatives: set[Entry],
) -> Counter[str | None]:
    """Returns the count of each label's rows, with None for the negatives."""
    rows, inputs = spool.rows(split, samples)
    labels = [
        None if row.sample.entry in negatives and split != "unlabelled" else row.origin.label for row in rows
    ]
    numbers = {name: number for number, name in enumerate([*classes, None])}
    names, origins = [row.name for row in rows], [row.origin for row in rows]
    write_split(
        out, split, inputs, spool.shape(split), [numbers.get(it, -1) for it in labels], names, origins
    )
    return Counter(labels)


def _reading(listing: Listing, spool: Spool, splits: Splits, how: str, grouping: Grouping) -> dict[str, str]:
    reading = listing.reading | {
        topic: few((way for way, _ in ways.most_common()), 3) for topic, ways in spool.reading.items()
    }
    given = [split for split in SPLITS[1:] if any(entry.split == split for entry in listing.entries)]
    # A split that the data gives only in part, as a test of faults alone, gets more from the rest.
    given = [split for split in given if all(sample.entry.split == split for sample in splits[split])]
    parts = [f"{' and '.join(given)} as the data has {'them' if len(given) > 1 else 'it'}"] if given else []
    if len(given) < 2:
        parts.append(f"{how} (data.group{f'={NO_GROUPS} ignores them' * grouping.guessed})")
    reading["Split"] = ", the rest ".join(parts)
    for split in SPLITS[1:] if grouping.title else ():
        reading[f"In {split}"] = few(
            sorted({sample.groups[0] for sample in splits[split] if sample.groups}), 8
        )
    return {topic: printable(text) for topic, text in reading.items() if text}
