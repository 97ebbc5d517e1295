"""A classifier's data: a class for each file, and two classes or more."""

from pipeline.data.entry import few
from pipeline.data.labelling import Files, Labelled, by_layout, refusal
from stm32_export.errors import Error, did_you_mean


def is_meant(files: Files) -> bool:
    return True


def label(files: Files) -> Labelled:
    labelled, noun = by_layout(files), files.kind.file
    classes = sorted({entry.label for entry in labelled.entries if entry.split in (None, "train")})
    if len(classes) < 2:
        raise refusal(
            files,
            f"A classifier needs two classes or more, and {files.where} has {few(classes) or 'none'}. "
            f"To detect one thing, add a class of {noun}s without it.",
        )
    if untrained := {entry.label for entry in labelled.entries} - set(classes):
        entry = next(entry for entry in labelled.entries if entry.label in untrained)
        raise Error(
            f"The class '{entry.label}' of {entry.name} has no training {noun}s in {files.where}. "
            f"Add some, or rename it. {did_you_mean(entry.label, classes)}"
        )
    return labelled
