"""One checked list of classes for every split."""

import unicodedata
from pathlib import Path

from pipeline.data.entry import Entry, few
from pipeline.data.limits import MAX_CLASSES
from stm32_export.errors import Error, did_you_mean


def settle_labels(entries: list[Entry], path: Path) -> list[Entry]:
    """One spelling for each class, whichever split or operating system it came from."""
    clean = {label: unicodedata.normalize("NFC", label).strip() for label in {e.label for e in entries}}
    trained = {clean[entry.label] for entry in entries if entry.split in (None, "train")}
    classes = sorted(trained or clean.values())
    _check_classes(classes, path)
    if not trained:
        raise Error(f"{path} has validation or test images, but none for training. Add a train split.")
    by_case = {name.casefold(): name for name in classes}
    for label, name in sorted(clean.items()):
        if name not in trained and name.casefold() not in by_case:
            example = next(entry.name for entry in entries if entry.label == label)
            raise Error(
                f"The class '{name}' of {example} has no training images in {path}. "
                f"Add some, or rename it. {did_you_mean(name, classes)}"
            )
        clean[label] = name if name in trained else by_case[name.casefold()]
    return [e if clean[e.label] == e.label else e._replace(label=clean[e.label]) for e in entries]


def _check_classes(classes: list[str], path: Path) -> None:
    if len(classes) < 2:
        raise Error(
            f"A classifier needs two classes or more, and {path} has {few(classes) or 'none'}. "
            "To detect one thing, add a class of images without it."
        )
    if len(classes) > MAX_CLASSES:
        raise Error(
            f"{path} has {len(classes):,} classes ({few(classes)}), and the limit is {MAX_CLASSES:,}. "
            "Check that these are the labels."
        )
    seen: dict[str, str] = {}
    for name in classes:
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
            raise Error(f"The class name {name!a} in {path} is not one line of UTF-8 text. Rename it.")
        # A and a are fair classes for a reader of letters; Cat and cat are a slip.
        if len(name) > 1 and (twin := seen.setdefault(name.casefold(), name)) != name:
            raise Error(
                f"The classes '{twin}' and '{name}' in {path} differ only in letter case. "
                "Spell them alike if they are one class, or rename one."
            )
