"""Settles whose each sample is, so that a person or a machine stays in one split."""

import re
from collections.abc import Set
from dataclasses import dataclass, field

from pipeline.data.entry import few
from pipeline.data.file_kind import FileKind
from pipeline.data.findings import Cause, Finding, found
from pipeline.data.layouts import is_occasion
from pipeline.data.people import Whose, by_pattern, called_people, plainly_named
from pipeline.data.splitting import Sample, groups_of
from stm32_export.errors import Error

NO_GROUPS = "none"  # as data.group

_MOST_LEFT_OUT = 0.1  # of the training samples
_FEWEST_STRANGERS = 5


@dataclass(frozen=True)
class Grouping:
    title: str = ""  # what the groups are, in words; empty if there are none
    whose: Whose | None = None
    guessed: bool = False
    ignored: Set[str] = frozenset()  # of a column, such as `trial`, that would tie the names' people together
    _spellings: dict[str, str] = field(default_factory=dict)  # the first that was met of each group

    def marked(self, samples: list[Sample]) -> list[Sample]:
        """With the group that its name gives each, ahead of any that its rows gave it."""
        return [sample._replace(groups=self._of(sample) if self.title else ()) for sample in samples]

    def _of(self, sample: Sample) -> tuple[str, ...]:
        named = self.whose(sample.entry.name) if self.whose else ""
        groups = filter(None, (named, *(group for group in sample.groups if group not in self.ignored)))
        return tuple(self._spellings.setdefault(_folded(group), group) for group in groups)

    def marked_beside(self, samples: list[Sample], labelled: list[Sample]) -> list[Sample]:
        """Of files with no label. A few new words in their names, as in fan_1.wav, are hardly people."""
        known, marked = groups_of(labelled), self.marked(samples)
        if not self.guessed or len(groups_of(marked) - known) >= _FEWEST_STRANGERS:
            return marked
        return [sample._replace(groups=tuple(known.intersection(sample.groups))) for sample in marked]


def grouping_of(samples: list[Sample], pattern: str | None, kind: FileKind) -> Grouping:
    if pattern == NO_GROUPS:
        return Grouping()
    in_rows = groups_of(samples)
    if pattern:
        constant = in_rows if len(in_rows) == 1 else set()
        names = [sample.entry.name for sample in samples]
        if names and not any(map(by_pattern(pattern), names)):
            raise Error(
                f"data.group '{pattern}' matches no file's name, such as {few(names, 3)}. Correct it."
            )
        return Grouping(
            f"the groups that {pattern} finds in the names", by_pattern(pattern), ignored=constant
        )
    # The user's test split may choose nothing. Photos have all sorts of words in their names.
    entries = [sample.entry for sample in samples if sample.entry.split != "test"]
    rivals = in_rows if are_people(samples) else set()
    if len(rivals) < 2:
        whose = plainly_named(entries, 2 if kind.named_for_class else 3)
    else:  # a column of trials gives way to user07, and one of names never does
        whose = called_people(entries) if all(one.isdecimal() or is_occasion(one) for one in rivals) else None
    if whose:
        return Grouping("the people in the files' names", whose, len(rivals) < 2, rivals)
    several = len({sample.groups for sample in samples}) > 1
    return Grouping("the people, machines or takes that the data names" if several else "")


def _folded(group: str) -> str:
    """Anna is anna, and 3 is 03 and pandas' 3.0."""
    return re.sub(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+$", "", group.casefold())


def are_people(samples: list[Sample]) -> bool:
    """Whether there are groups, and they are more than takes, each of which is of one class."""
    pairs = {(sample.groups[0], sample.entry.label) for sample in samples if sample.groups}
    return len({group for group, _ in pairs}) < len(pairs)


def apart_from_test(samples: list[Sample], grouping: Grouping) -> tuple[list[Sample], list[Finding]]:
    """Without the samples whose group the user's own test split has too."""
    tested = groups_of([sample for sample in samples if sample.entry.split == "test"])
    others = [sample for sample in samples if sample.entry.split != "test"]
    leaked = {sample for sample in others if tested.intersection(sample.groups)}
    if len(leaked) <= _MOST_LEFT_OUT * len(others):
        return [s for s in samples if s not in leaked], found(Cause.akin, {s.entry.name for s in leaked})
    shared = tested & groups_of(others)
    if grouping.guessed:
        return samples, found(Cause.shared, shared)
    raise Error(
        f"Your test split shares {few(sorted(shared))} with the other splits, which would flatter its score. "
        f"Give each to one split, or set data.group={NO_GROUPS} if the model will only meet these again."
    )
