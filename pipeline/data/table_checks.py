"""What makes a table say something other than its author meant, though it parses."""

import re
from collections import Counter

from pipeline.data.entry import few
from pipeline.data.file_kind import FileKind
from pipeline.data.rows import Line, escaped
from stm32_export.errors import Error

_BOX = re.compile(r"b(?:ounding)?box(?:es)?|regionshapeattributes")
_BOX_PREFIX = re.compile(r"^b?box")
_BOX_SIDES = (
    *("xmin ymin xmax ymax", "minx miny maxx maxy", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom"),
    *("x y w h", "x y width height", "left top width height", "xcenter ycenter width height", "cx cy w h"),
)
# Excel translates its error values, so they are known by their shape. Err:502 is LibreOffice's.
_ERROR_VALUE = re.compile(r"#(?:N/[AD]|NV|N/B|Н/Д|[¡¿]?[^\W\d]{3,}(?:/0)?[!?])|Err:\d{3}")


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def refuse_swallowed_rows(lines: list[Line], delimiter: str, kind: FileKind, where: str) -> None:
    """A stray quote makes one cell of all that follows it, up to the next quote. Notes span lines too."""
    values = {(column, cell) for _, cells in lines for column, cell in enumerate(cells) if cell}

    def is_row(text: str, width: int) -> bool:
        cells = [cell.strip() for cell in text.split(delimiter)]
        familiar = any(pair in values for pair in enumerate(cells))
        return len(cells) > 1 and (familiar or (len(cells) == width and any(map(kind.owns, cells))))

    before = 0
    for number, cells in lines:
        inner = [text for cell in cells for text in re.split("\r\n|[\r\n]", cell)[1:]]
        unclosed = number == lines[-1][0]
        if inner and (unclosed or any(is_row(text, len(cells)) for text in inner)):
            last = number - unclosed
            raise Error(
                f'{where}, line {before + 1}: a " opens a cell that swallows the rows up to line {last}. '
                "Delete it, or close it on its own line."
            )
        before = number


def refuse_boxes(header: list[str], where: str) -> None:
    headings = {_BOX_PREFIX.sub("", plain(heading)): heading for heading in header}
    sides = next((sides for sides in map(str.split, _BOX_SIDES) if headings.keys() >= set(sides)), [])
    if boxes := [headings[side] for side in sides] or [
        name for name in header if _BOX.fullmatch(plain(name))
    ]:
        raise Error(
            f"{where} is an object-detection table: it has boxes in {few(boxes)}. To find the objects, set "
            "task=find. To classify whole images that each show one thing, delete those columns."
        )


def refuse_error_value(label: str, at: str) -> None:
    if _ERROR_VALUE.fullmatch(label):
        raise Error(f"{at}: the label is {label}, a spreadsheet's error value. Mend the formula or the cell.")


def refuse_several_labels(lines: dict[str, int], where: str) -> None:
    """`lines` has each label's first. A list of labels is known by parts that also occur elsewhere."""
    listed = {label: {part.strip(" []'\"") for part in re.split("[,;|]", label)} - {""} for label in lines}
    counts = Counter(part for parts in listed.values() for part in parts)
    for label in sorted(lines, key=lines.__getitem__):
        words = set(re.split(r"[\s+&/,]+", label))
        decimal = re.fullmatch(r"-?\d+,\d+", label)
        if len(listed[label]) > 1 and not decimal and any(counts[part] > 1 for part in listed[label]):
            words = listed[label]
        elif len(words) < 2 or not words <= lines.keys():
            continue
        raise Error(
            f"{where}, line {lines[label]}: '{escaped(label)}' is {len(words)} labels, and a file takes one. "
            f"Keep one, or if they are a class of their own, write {escaped('_'.join(sorted(words)))}."
        )
