"""A table with a row for each box or point."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.data.entry import split_named
from pipeline.data.rows import delimiter_of, read_rows
from pipeline.tasks.find.annotations.annotation import Annotation, Mark, Pair, stated_size

_ONLY_CLASS = "object"  # of a table with no column of classes
_SNIFFED_LINES = 20

# The headings of each column, in lower case and without what is no letter or digit, the likeliest first.
_HEADINGS = {
    "photo": "filename file imagename imagefile imagepath filepath image photo path img frame imageid",
    "label": "classname labelname class label category species kind object type name classid categoryid",
    "split": "split set subset",
    "left": "xmin minx x1 left xtl",
    "top": "ymin miny y1 top ytl",
    "right": "xmax maxx x2 right xbr",
    "bottom": "ymax maxy y2 bottom ybr",
    **{corner: corner for corner in ("x3", "y3", "x4", "y4")},
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "x": "x bboxx",
    "y": "y bboxy",
    "width": "bboxwidth bboxw boxwidth w width",
    "height": "bboxheight bboxh boxheight h height",
    "photo_width": "imagewidth imgwidth",
    "photo_height": "imageheight imgheight",
}
_BOX = ("left", "top", "right", "bottom")
_WITHOUT_HEADINGS = ("photo", *_BOX, "label")  # as RetinaNet has it
_PLACES = ((*_BOX, "x3", "y3", "x4", "y4"), _BOX, ("left", "top"), ("cx", "cy"), ("x", "y"))


@dataclass(frozen=True)
class _Row:
    line: int
    cells: dict[str, str]  # by the keys of _HEADINGS

    def numbers(self, *keys: str) -> list[float]:
        try:
            return [float(self.cells[key].replace(",", ".")) for key in keys]
        except ValueError:
            written = ", ".join(repr(self.cells[key]) for key in keys)
            raise ValueError(f"line {self.line} has {written}, where it needs numbers") from None


def read_table(text: str, size_of: Callable[[str], Pair | None]) -> list[Annotation]:
    """Nothing, for a table of something else. `size_of` takes a photo's name as the table writes it."""
    lines = text.splitlines(keepends=True)
    if "original_width" in text and "annotation_id" in lines[0]:
        raise ValueError("it is Label Studio's CSV, and we read its JSON")
    if not re.search(
        r"(?i)x|left|(\d[\d.]*\s*[,;\t|]\s*){4}", "".join(lines[:1])
    ):  # sniffing is slow to import
        return []
    read = read_rows(lines, delimiter_of(lines[:_SNIFFED_LINES]), ValueError)
    columns = _columns(first := next(read)[1])
    place = next((keys for keys in _PLACES if columns.keys() >= {"photo", *keys}), None)
    if not place:
        return []
    photos: dict[str, list[_Row]] = defaultdict(list)
    for line, cells in [*([(1, first)] if _is_a_box(first) else []), *read]:
        if any(cells[len(first) :]):
            raise ValueError(f"line {line} has more cells than the first; put a name with a comma in quotes")
        if any(cells) and (cells != first or line == 1):  # tables that were joined repeat their headings
            if "label" not in columns and (unread := _unread_words(cells, first, columns)):
                raise ValueError(
                    f"no column is headed class, and line {line} has {unread}. If that is the class, head it "
                    "so; if not, add a column of classes"
                )
            row = _Row(line, {key: "".join(cells[at : at + 1]) for key, at in columns.items()})
            if not row.cells["photo"]:
                raise ValueError(f"line {line} names no photo")
            photos[row.cells["photo"]].append(row)

    words = {row.cells.get("split", "") for rows in photos.values() for row in rows}
    # A column headed `set` may mean something else.
    has_splits = any(map(split_named, words)) or "split" in (heading.lower() for heading in first)
    marked = {name: [row for row in rows if any(map(row.cells.get, place))] for name, rows in photos.items()}
    has_sides = columns.keys() >= {"width", "height"}
    # Columns headed width and height are the photo's in some tables, and the box's in others.
    of_photos = has_sides and (
        all(_are_photos(rows, size_of(name), place) for name, rows in marked.items() if rows)
        if len(place) == 2
        else not all(_are_boxes(row) for rows in marked.values() for row in rows)
    )
    sides = ("width", "height") if has_sides and not of_photos and len(place) == 2 else ()
    marks = {name: [_mark(row, place, sides) for row in rows] for name, rows in marked.items()}
    in_shares = all(max(mark.centre) <= 1 for some in marks.values() for mark in some)
    remark = "took x and y for a box's top left corner, as its centre is headed cx and cy"
    return [
        Annotation(
            name,
            marks[name],
            _size(rows[0], of_photos),
            in_shares,
            _split(name, rows) if has_splits else None,
            unusable="have a row with a class and no place"
            if any(row.cells.get("label") for row in rows if row not in marked[name])
            else "",
            remark=remark if sides and place == ("x", "y") else "",
        )
        for name, rows in photos.items()
    ]


def _columns(first: list[str]) -> dict[str, int]:
    if _is_a_box(first):
        return {key: at for at, key in enumerate(_WITHOUT_HEADINGS)}
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in first]
    found = {
        key: [plain.index(word) for word in words.split() if word in plain]
        for key, words in _HEADINGS.items()
    }
    return {key: places[0] for key, places in found.items() if places}


def _unread_words(cells: list[str], headings: list[str], columns: dict[str, int]) -> str:
    unread = (at for at, cell in enumerate(cells) if at not in columns.values() and cell[:1].isalpha())
    return next((f"'{cells[at]}' under {headings[at]}" for at in unread), "")


def _is_a_box(cells: list[str]) -> bool:
    if len(cells) != len(_WITHOUT_HEADINGS) or not all(
        re.fullmatch(r"-?\d+\.?\d*", cell) for cell in cells[1:5]
    ):
        return False
    left, top, right, bottom = map(float, cells[1:5])
    return bool(re.search(r"\.[a-zA-Z]+$", cells[0])) and right > left + 1 and bottom > top + 1


def _are_photos(rows: list[_Row], size: Pair | None, place: tuple[str, ...]) -> bool:
    return place[0] != "left" and all(
        sorted(row.numbers("width", "height")) == sorted(size) for row in rows if size
    )


def _are_boxes(row: _Row) -> bool:
    left, top, right, bottom, width, height = row.numbers(*_BOX, "width", "height")
    return max(abs(right - left - width), abs(bottom - top - height)) <= 1


def _mark(row: _Row, place: tuple[str, ...], sides: tuple[str, ...]) -> Mark:
    label, numbers = row.cells.get("label", _ONLY_CLASS), row.numbers(*place, *sides)
    if not label:
        raise ValueError(f"line {row.line} has no class")
    if sides:
        return (Mark.from_centre if place[0] == "cx" else Mark.from_corner)(label, *numbers)
    return Mark.around(label, [numbers[at : at + 2] for at in range(0, len(numbers), 2)])


def _split(photo: str, rows: list[_Row]) -> str | None:
    written = {word: row.line for row in rows if (word := row.cells["split"]) not in ("", "trainval")}
    for word, line in written.items():
        if not split_named(word):
            raise ValueError(f"line {line}: '{word}' is not a split; write train, val or test, or nothing")
    if len(splits := set(map(split_named, written))) > 1:
        raise ValueError(f"it puts {photo} in several splits: {', '.join(written)}")
    return splits.pop() if splits else None


def _size(row: _Row, of_photos: bool) -> Pair | None:
    keys = ("width", "height") if of_photos else ("photo_width", "photo_height")
    return stated_size(*row.numbers(*keys)) if all(map(row.cells.get, keys)) else None
