"""YOLO's text files: one a photo, with a line for each object, and the classes' names in another file."""

import posixpath
import re
from dataclasses import dataclass

from ruamel.yaml import YAML, YAMLError

from pipeline.data.entry import SPLITS
from pipeline.tasks.find.annotations.annotation import Annotation, Mark

_NAME_LISTS = ("classes.txt", "_classes.txt", "labels.txt", "_darknet.labels")
_OBJECT = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+]?[\d.]+([eE][-+]?\d+)?){4}")


@dataclass(frozen=True)
class Names:
    file: str
    labels: dict[int, str]
    has_key_points: bool = False  # they follow the box, where an outline would be taken for it
    folders: tuple[tuple[str, str], ...] = ()  # a split, and the path of some of its photos


def is_list_of_names(name: str) -> bool:
    return posixpath.basename(name).lower() in _NAME_LISTS or name.lower().endswith(
        (".names", ".yaml", ".yml")
    )


def has_objects(text: str) -> bool:
    return bool(_OBJECT.match(text))


def read_names(file: str, text: str) -> Names | None:
    """None for a YAML file that is about something else."""
    if not file.lower().endswith((".yaml", ".yml")):
        return Names(file, dict(enumerate(map(str.strip, text.rstrip().splitlines()))))
    try:
        content = YAML(typ="base").load(text)  # so that a class named 01 or no stays as it is written
    except YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    match content:
        case {"names": list(names)}:
            return Names(file, dict(enumerate(names)), "kpt_shape" in content, _folders(content))
        case {"names": dict(names)}:
            return Names(
                file,
                {int(number): name for number, name in names.items()},
                "kpt_shape" in content,
                _folders(content),
            )
    return None


def _folders(content: dict[str, str | list[str]]) -> tuple[tuple[str, str], ...]:
    stated = {split: content.get(split, []) for split in SPLITS}
    return tuple(
        (split, re.sub(r"^(\.+/)+|/$", "", path.replace("\\", "/")))
        for split, paths in stated.items()
        for path in ([paths] if isinstance(paths, str) else paths)
    )


def read_yolo(file: str, text: str, names: Names | None) -> Annotation:
    marks = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            marks += [_mark(line.split(), names)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    remark = (
        "" if names else "took the classes' numbers for their names, as there is no data.yaml or classes.txt"
    )
    photo = posixpath.splitext(posixpath.basename(file))[0]
    return Annotation(photo, marks, in_shares=True, is_sidecar=True, remark=remark)


def _mark(words: list[str], names: Names | None) -> Mark:
    number, *values = map(float, words)
    if not number.is_integer() or number < 0 or (names and number not in names.labels):
        raise ValueError(f"there is no class {words[0]}" + (f" in {names.file}" if names else ""))
    label = names.labels[int(number)] if names else str(int(number))
    if len(values) in (4, 5) or (names and names.has_key_points):  # a fifth is a detector's confidence
        mark = Mark.from_centre(label, *values[:4])
    elif len(values) >= 6 and len(values) % 2 == 0:
        mark = Mark.around(label, zip(values[::2], values[1::2], strict=True))
    else:
        raise ValueError("it is neither a class and a box, nor a class and an outline")
    if max(mark.centre) > 2:
        raise ValueError("its numbers are pixels, where YOLO has shares of the photo's sides")
    return mark
