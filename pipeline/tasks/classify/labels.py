"""A classifier's data: a class for each file, and two classes or more."""

from difflib import get_close_matches

from pipeline.data.entry import few
from pipeline.data.findings import Cause, Finding, in_words
from pipeline.data.labelling import Files, Labelled, by_layout, refusal
from stm32_export.errors import Error, did_you_mean

_MISSPELT = 0.8  # how like a class that its split lacks a label must be


def is_meant(files: Files) -> bool:
    return True


def label(files: Files) -> Labelled:
    labelled, noun = by_layout(files), files.kind.file
    classes = sorted({entry.label for entry in labelled.entries if entry.split in (None, "train")})
    if len(classes) < 2:
        raise refusal(
            files,
            f"A classifier needs two classes or more, and {files.where} has {few(classes) or 'none'}. "
            f"To detect one thing, add a class of {noun}s without it. If these are all normal, and it is to "
            "notice what is unusual, give TASK=anomaly or --task anomaly.",
        )
    kept = [entry for entry in labelled.entries if entry.label in classes]
    untrained = [entry for entry in labelled.entries if entry.label not in classes]
    for name, split in sorted({(entry.label, entry.split) for entry in untrained}):
        present = {entry.label for entry in kept if entry.split == split}
        if not present or get_close_matches(name, set(classes) - present, cutoff=_MISSPELT):
            raise Error(
                f"The class '{name}' has {split} {noun}s in {files.where}, but none for training. Add some, "
                f"or merge it in data.classes. {did_you_mean(name, sorted(set(classes) - present))}"
            )
    findings = [Finding(Cause.untrained, entry.name, entry.label) for entry in untrained]
    return Labelled(kept, labelled.notes + in_words(findings, files.kind))
