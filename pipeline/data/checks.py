"""What is wrong or doubtful in a dataset, in words for its owner."""

from collections import Counter
from collections.abc import Sequence

from pipeline.data.entry import few, printable
from pipeline.data.file_kind import FileKind
from pipeline.data.splitting import Sample, Splits, copies, group_of
from stm32_export.errors import Error

Counts = dict[str, dict[str, int]]  # split -> class -> images

_IMAGE = FileKind("image", "image", "image", ())
_TO_LEARN = 20
_TO_SCORE = 5
_UNBALANCED = 10  # the largest class over the smallest
_UNDERFILLED = (
    "These 16-bit files look nearly black, as their values fit in 12 bits: {}. "
    "Scale them to the full 16 bits, or save them with 8."
)


def count_images(splits: Splits, classes: list[str]) -> Counts:
    tallies = {split: Counter(sample.entry.label for sample in members) for split, members in splits.items()}
    return {split: {name: tally[name] for name in classes} for split, tally in tallies.items()}


def count_table(counts: Counts) -> str:
    rows = [("class", *counts)]
    rows += [(name, *(f"{split[name]:,}" for split in counts.values())) for name in counts["train"]]
    rows += [("all", *(f"{sum(split.values()):,}" for split in counts.values()))]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"  {row[0]:<{width}}" + "".join(f"{cell:>9}" for cell in row[1:]) for row in rows)


def refuse_unreadable(problems: dict[str, str], kind: FileKind = _IMAGE) -> None:
    if problems:
        files = "".join(f"  {name}: {problem}\n" for name, problem in sorted(problems.items()))
        raise Error(
            f"Cannot read {len(problems):,} of the {kind.file}s:\n{files}"
            "Replace or remove them, or set data.skip_unreadable=true to go on without them."
        )


def refuse_too_few(
    counts: Counts, leaked: list[Sample], underfilled: Sequence[str] = (), kind: FileKind = _IMAGE
) -> None:
    # Files that come out quite black are all copies of one another, and more of them would not help.
    remedy = (
        _UNDERFILLED.format(printable(few(sorted(underfilled), 3)))
        if underfilled
        else f"Add other {kind.file}s."
    )
    if empty := [name for name, count in counts["train"].items() if not count]:
        copied = any(sample.entry.label in empty for sample in leaked)
        cause = f"copies of validation or test {kind.file}s" if copied else "unreadable"
        raise Error(f"Nothing is left to train {few(empty)} on: the {kind.file}s are {cause}. {remedy}")
    for split in ("val", "test"):
        if not any(counts[split].values()):
            raise Error(
                f"No {kind.file} is left for the {split} split. A class needs three different {kind.file}s "
                f"at the very least, one each for training, validation and test; copies count as one, "
                f"and so do the files of one data.group. {remedy}"
            )


def find_conflicts(samples: list[Sample]) -> list[list[str]]:
    """For each sample that has several labels, its files."""
    doubtful = [group for group in copies(samples) if len({sample.entry.label for sample in group}) > 1]
    return [[f"{sample.entry.name} ({sample.entry.label})" for sample in group] for group in doubtful]


def find_duplicates(splits: Splits) -> list[list[str]]:
    return [
        [sample.entry.name for sample in group]
        for members in splits.values()
        for group in copies(members)
        if len(group) > 1 and len({sample.entry.label for sample in group}) == 1
    ]


def describe_groups(splits: Splits, pattern: str | None) -> list[str]:
    """Warnings of where `data.group` could not keep its promise."""
    if not pattern:
        return []
    keys = [(group_of(s.entry.name, pattern), s.entry.name, split) for split in splits for s in splits[split]]
    unmatched = [name for key, name, _ in keys if key is None]
    if len(unmatched) == len(keys):
        raise Error(
            f"data.group '{pattern}' matches no file's name, such as {few(unmatched, 3)}. Correct it."
        )
    sides = Counter(key for key, _ in {(key, split) for key, _, split in keys if key})
    shared = sorted("".join(filter(None, key)) for key, count in sides.items() if count > 1)
    sentences = {
        f"data.group matches nothing in {len(unmatched):,} names, so each of those stands alone": unmatched,
        f"Your own splits share {len(shared):,} groups, which flatters the scores": shared,
    }
    return [f"{sentence}: {few(names, 3)}." for sentence, names in sentences.items() if names]


def describe(findings: dict[str, list], counts: Counts, kind: FileKind = _IMAGE) -> list[str]:
    """A warning for each kind of finding that there is."""
    train, test = counts["train"], counts["test"]
    largest = max(train, key=train.__getitem__)
    one = "picture" if kind is _IMAGE else kind.file
    files, samples = f"{kind.file}s", f"{kind.sample}s"
    sentences = {
        "Skipped unreadable files: {}.": findings["unreadable"],
        f"The same {one} has different labels: {{}}. Keep the right one.": [
            " = ".join(names[:3]) for names in findings["conflicts"]
        ],
        f"Some {files} are copies of others: {{}}. Copies stay in one split.": [
            " = ".join(names[:3]) for names in findings["duplicates"]
        ],
        f"Left out {files} that a validation or test split has too, as they would flatter its score: {{}}.": (
            findings["leaked"]
        ),
        f"Left out unlabelled or negative {files} that copy a labelled one: {{}}.": findings.get(
            "copied", []
        ),
        f"Left out unlabelled {files} of a validation or test group, or that copy a held-out "
        "negative: {}.": findings.get("akin", []),
        _UNDERFILLED: findings.get("underfilled", []),
        "Most images are nearly black: {}. If they hold small whole numbers, such as 0 and 1, "
        "scale them to 0..255.": findings.get("dark", []),
        "The model will see gray, as the images that we looked at first have no colour, but these do: {}. "
        "Set input.color to rgb, or to gray if colour does not matter.": findings.get("coloured", []),
        f"Few training {samples}: {{}}. More will help.": [
            f"{name} ({count})" for name, count in train.items() if count < _TO_LEARN
        ],
        f"No validation {samples}, so no say in which model is kept: {{}}.": [
            name for name, count in counts["val"].items() if not count
        ],
        f"Too few test {samples} for a score that can be trusted: {{}}.": [
            f"{name} ({count})" for name, count in test.items() if count < _TO_SCORE
        ],
        f"The largest class has over {_UNBALANCED} times the training {samples} of {{}}.": [
            name for name, count in train.items() if count * _UNBALANCED < train[largest]
        ],
    }
    return [sentence.format(few(names, 3)) for sentence, names in sentences.items() if names]
