"""Which class each output of a user's model stands for. This imports no TensorFlow."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from pipeline.data.entry import few
from stm32_export.errors import Error


def order_beside(model_file: Path | None, classes: Sequence[str]) -> list[int | None] | None:
    """Each class's place in the labels.txt beside a model, if that has them all and in another order."""
    names = _names_beside(model_file) if model_file else []
    places = [_place(name, names) for name in classes]
    return None if None in places or places == list(range(len(classes))) else places


def output_order(
    file: Path, given: Sequence[str] | None, classes: Sequence[str], outputs: int
) -> tuple[list[int], str]:
    """For each class and then any further output, the model's own output; and where that is from, in words.

    `given` is model.labels. It must match the classes, whereas a labels.txt may be another model's.
    """
    unchanged = list(range(outputs))
    names = list(given or (_names_beside(file) if classes else ()))
    if not names:
        return unchanged, "sorted order"
    source = "model.labels" if given else "labels.txt"
    found = {name: _place(name, names) for name in classes}
    order = [place for place in found.values() if place is not None]
    if len(names) == outputs and len(set(order)) == len(classes):
        return order + [place for place in unchanged if place not in order], f"the order of {source}"

    missing = [name for name, place in found.items() if place is None]
    fault = f"lacks {few(missing)}" if missing else f"has {len(names)} names for {outputs} outputs"
    advice = (
        "Set model.labels to the classes in the order of the outputs, or model.head=new for other classes."
    )
    if given:
        raise Error(f"model.labels {fault}. {advice}")
    return unchanged, f"sorted order, for the labels.txt beside it {fault}. {advice[:-1]}"


def _names_beside(model_file: Path) -> list[str]:
    """A name a line. Teachable Machine puts the output's number before each."""
    if not (file := model_file.with_name("labels.txt")).is_file():
        return []
    try:
        lines = [line.strip() for line in file.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeDecodeError) as error:
        raise Error(f"{file} cannot be read as UTF-8 text. Save it as that, or set model.labels.") from error
    numbered = [match for line in lines if (match := re.fullmatch(r"(\d+)[\s:,]+(.+)", line))]
    by_number = {int(match[1]): match[2] for match in numbered}
    numbers = range(len(lines))
    return [by_number[number] for number in numbers] if by_number.keys() == set(numbers) else lines


def _place(name: str, names: list[str]) -> int | None:
    """Spelled alike, or else alike but for letter case and a long name cut short with `...`."""
    names = [unicodedata.normalize("NFC", other) for other in names]
    if name in names:
        return names.index(name)
    near = [
        place
        for place, other in enumerate(map(str.casefold, names))
        if other == name.casefold() or (other.endswith("...") and name.casefold().startswith(other[:-3]))
    ]
    return near[0] if len(near) == 1 else None
