"""One checked list of classes for every split."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator

from pipeline.data.entry import Entry, few, grouped
from pipeline.data.file_kind import FileKind
from pipeline.data.limits import MAX_CLASSES
from stm32_export.errors import Error

# What pandas, R and databases write for an empty cell. Each could be a real class too.
_MISSING = {"nan", "NaN", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "\\N"}


def unify_spellings(entries: list[Entry], path: str, kind: FileKind, notes: list[str]) -> list[Entry]:
    """One spelling for each class, whichever split or operating system it came from."""
    clean = {e.label: unicodedata.normalize("NFC", e.label).strip() for e in entries if e.label}
    trained = {clean.get(entry.label, "") for entry in entries if entry.split in (None, "train")}
    if not trained:
        raise Error(f"{path} has validation or test {kind.file}s, but none for training. Add a train split.")
    classes = sorted(trained.intersection(clean.values()))
    _check_classes(classes, {clean.get(entry.label, ""): entry.name for entry in reversed(entries)}, path)
    by_case = {name.casefold(): name for name in classes}
    for label, name in sorted(clean.items()):
        if name not in trained and name.casefold() in by_case:
            clean[label] = by_case[name.casefold()]
            notes.append(f"Took the class '{name}' of the validation or test data for '{clean[label]}'.")
    notes += _doubts(classes, Counter(entry.label for entry in entries))
    return [entry._replace(label=clean.get(entry.label, "")) for entry in entries]


def _check_classes(classes: list[str], examples: dict[str, str], path: str) -> None:
    if len(classes) > MAX_CLASSES:
        raise Error(
            f"{path} has {len(classes):,} classes ({few(classes)}), and the limit is {MAX_CLASSES:,}. "
            "Check that these are the labels."
        )
    for name in classes:
        if not name or any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
            raise Error(f"The class name {name!a} in {path} is not one line of UTF-8 text. Rename it.")
    faults = {
        "differ only in letter case": folded,
        "look the same": _as_seen,
        "differ only in a mark at the end, or in their letters' width": _as_typed,
        "are the same number": _as_whole,
    }
    for fault, spell in faults.items():
        for twins in _alike(classes, spell):
            # `repr` shows what has no width, but for a variation selector.
            shown = " and ".join(f"{name!r} (of {examples[name]})" for name in twins).replace(
                "\ufe0f", "\\ufe0f"
            )
            raise Error(f"The classes {shown} in {path} {fault}. Spell them alike, or rename one.")


def folded(name: str) -> str:
    """A and a are fair classes for a reader of letters; Cat and cat are a slip."""
    name = unicodedata.normalize("NFC", name).strip()
    return name.casefold() if len(name) > 1 else name


def _doubts(classes: list[str], files: Counter[str]) -> Iterator[str]:
    for names in _alike(classes, _loosely):
        yield f"Kept {few(map(repr, names))} as separate classes. Spell them alike if they are one."
    for name in sorted(_MISSING.intersection(classes)):
        yield f"Kept '{name}' as a class of {files[name]:,}. If it means no label, remove those files."


def _alike(classes: list[str], spell: Callable[[str], str]) -> list[list[str]]:
    return [names for names in grouped(classes, spell) if len(names) > 1]


def _as_seen(name: str) -> str:
    """Without what has no width, such as a soft hyphen or a variation selector, and with plain spaces."""
    seen = "".join(letter for letter in name if unicodedata.category(letter) != "Cf" and letter != "\ufe0f")
    return " ".join(seen.split())


def _as_typed(name: str) -> str:
    narrow = "".join(chr(ord(letter) - 0xFEE0) if "！" <= letter <= "～" else letter for letter in name)
    return re.sub(r"(?<=\w\w)[.,;]$", "", narrow)


def _as_whole(name: str) -> str:
    """pandas writes 1 as 1.0 once a column has had an empty cell."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)


def _loosely(name: str) -> str:
    """One spelling for red_apple and Red-Apple, for curly and straight quotes, and for 01 and 1."""
    name = folded(unicodedata.normalize("NFKC", name))
    name = re.sub(r"(?<=[^\W\d_])[\s_'’‐-―-]+(?=[^\W_])", "", name)
    return re.sub(r"^0+(?=\d)", "", name)
