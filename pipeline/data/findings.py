"""The one list of what was left out of the data or is doubtful in it, and the words for each cause."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from pipeline.data.entry import few, printable
from pipeline.data.file_kind import FileKind


class Cause(Enum):
    """Each is its warning. The names are the keys of findings.json."""

    # Seen in the listing
    unread_table = "Labels come from the folders or file names. To use {names}, give it as the data."
    stray = "Left out {count} {file}{s} in no class folder: {names}."
    unlisted = "Left out {count} {file}{s} with no label in {about}: {names}."
    other_table = "Labels come from {about}. Left out {count} other table{s}: {names}."
    other_split = "Read only {about}. To use {names} for the other splits, give their folder as the data."
    other_suffix = (
        "Left out {count} file{s} without the suffix of any {file} that we read ({suffixes}): {names}."
    )
    foreign = "Left out {count} file{s} that cannot serve as any {file} that we read ({suffixes}): {names}."
    split_list = "Did not read {names}. To keep a split, use folders named train, val and test, or a CSV."
    empty = "Left out {count} folder{s} with no {file}s: {names}."
    no_split = (
        "Took {names} for plain folders, not splits. To keep your split, give every class such folders, "
        "and name them only train, val and test."
    )
    untrained = "Left out {count} {file}{s} whose label, {about}, is in no training data: {names}."
    spreadsheet = "If {names} holds the labels, save it beside itself as 'CSV UTF-8'."
    no_suffix = "Left out {count} file{s} with no suffix: {names}."
    hidden = (
        "Left out {count} {file}{s} hidden by a dot at the start of a file's or a folder's name: {names}."
    )
    replaced = (
        "Left out {count} {file}{s} that a later one of the same name replaces in the archive: {names}."
    )
    linked = (
        "{about} is a link to a folder above it, and brings in {count} {file}{s} from elsewhere: {names}. "
        "Delete the link unless they belong there."
    )

    # Seen in splitting
    unreadable = "Skipped unreadable files: {names}."
    conflicts = "The same {file} has different labels: {names}. Keep the right one."
    duplicates = "Some {file}s are copies of others: {names}. Copies stay in one split."
    leaked = (
        "Left out {file}s that a validation or test split has too, as they would flatter its score: {names}."
    )
    copied = "Left out {file}s of data.{about} that copy a labelled one: {names}."
    akin = "Left out {file}s of a validation or test group, or that copy a held-out negative: {names}."
    no_stream = (
        "Left out test sound that is too short to count false alarms in: {names}. "
        "Put hours of it in a folder named test in data.negatives."
    )
    ungrouped = "data.group matches nothing in {count} names, so each of those stands alone: {names}."
    shared = (
        "By the files' names, your test split shares people with the others, so it does not tell how the "
        "model does on new ones: {names}. If that is as meant, set data.group=none."
    )
    ungroupable = "No test split can be made of whole groups, so it shares {names} with training. Add others."
    by_time = (
        "There are too few recordings of {names} to hold any out, so they are split by time, with a gap. "
        "Their scores prove little: the model may know the room, the wearer or the mounting, and not the "
        "class. Make more recordings of each, on separate occasions."
    )
    by_take = (
        "There are too few recordings of {names} to hold any out, so their takes are split. The test "
        "then has the voices and the room of training, and flatters the model. Record other people."
    )

    # Seen in photos
    underfilled = (
        "These 16-bit files look nearly black, as their values fit in 12 bits: {names}. "
        "Scale them to the full 16 bits, or save them with 8."
    )
    dark = (
        "Most images are nearly black: {names}. If they hold small whole numbers, such as 0 and 1, "
        "scale them to 0..255."
    )
    coloured = (
        "The model will see gray, as the images that we looked at first have no colour, but these do: "
        "{names}. Set input.color to rgb, or to gray if colour does not matter."
    )

    # Seen in recordings
    silent = (
        "Left out silent recordings: {names}. If silence is what their class means, name it in input.idle."
    )
    short = "Left out recordings, or parts, that are too short for the window: {names}. See input.window_ms."
    wordless = (
        "Left out {count} sound{s} in which no word stands out, or far shorter or longer than the other "
        "takes: {names}. Record in a quiet room, with a pause before and after each take."
    )
    clipped = "These recordings are clipped: {names}. Record with less gain."
    channels = "Left out channels that are dead, or that cancel the others: {names}."
    slow = "These recordings have a lower rate than the model, and lack its highest frequencies: {names}."
    gaps = "These logs have gaps, where rows are lost or time jumps. No window spans one: {names}."
    skipped = "Left out parts of these logs: {names}."
    constant = "In these logs a column never changes, so its sensor may be dead: {names}."
    units = "Took these logs to be in the units that the others name: {names}."
    quiet = (
        "Left out windows that are far quieter than the rest of their recording: {names}. "
        "If a class means that nothing is happening, name it in input.idle. If your sounds are steady, "
        "and the loud parts are mere bumps, set input.keep_quiet=true."
    )

    # Seen in the counts of the classes
    few_to_train = "Few training {sample}s: {names}. More will help."
    none_to_validate = "No validation {sample}s, so no say in which model is kept: {names}."
    few_to_test = "Too few test {sample}s for a score that can be trusted: {names}."
    unbalanced = "The largest class has over {about} times the training {sample}s of {names}."


class Finding(NamedTuple):
    cause: Cause
    name: str  # of the file, folder or class, with any detail
    about: str = ""  # what else its warning names


def found(cause: Cause, names: Iterable[str], about: str = "") -> list[Finding]:
    return [Finding(cause, name, about) for name in names]


def in_file(name: str, details: dict[Cause, str]) -> list[Finding]:
    return [Finding(cause, f"{name} ({why})" if why else name) for cause, why in details.items()]


def names_of(cause: Cause, findings: Iterable[Finding]) -> list[str]:
    return sorted(printable(finding.name) for finding in findings if finding.cause is cause)


def in_words(findings: Iterable[Finding], kind: FileKind) -> list[str]:
    """A warning for each cause, which counts its findings and names the first few."""
    alike = defaultdict(list)
    for cause, name, about in findings:
        alike[cause, about].append(name)
    return [
        cause.value.format(
            names=few(sorted(names)),
            count=f"{len(names):,}",
            s="s" * (len(names) != 1),
            suffixes=by_suffix(names),
            about=about,
            file=kind.file,
            sample=kind.sample,
        )
        for wanted in Cause
        for (cause, about), names in alike.items()
        if cause is wanted
    ]


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def by_suffix(names: list[str]) -> str:
    tally = Counter(suffix_of(name) or "with no suffix" for name in names)
    return few(f"{count:,} {suffix}" for suffix, count in tally.most_common())
