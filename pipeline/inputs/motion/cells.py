"""A log's text as a header and columns of cells, and cells as numbers."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pipeline.data.rows import delimiter_of, read_rows
from pipeline.inputs.motion.columns import column_headed, is_unit
from pipeline.inputs.signal.recording import Unreadable

HEAD_LINES = 80  # enough to tell how a log is laid out

_NUMBER = re.compile(r"[-+−]?(\d+([.,'\u00a0\u202f]\d+)*\.?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d\d?\.\d{2,4}")
_MONITOR_STAMP = re.compile(r"^(\d\d:\d\d:\d\d\.\d{3}) -> ?(.*)", re.MULTILINE)  # Arduino's Serial Monitor
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234
_TYPOGRAPHY = {ord("−"): "-", ord("'"): None, 0xA0: None, 0x202F: None}


class Table(NamedTuple):
    header: list[str]  # empty strings if there is none
    columns: list[tuple[str, ...]]
    lines: list[int]  # each row's number in the file
    after_empty: list[int]  # the rows that follow an empty one
    after_header: list[int]  # the rows that follow a repeated header, where a logger began again
    delimiter: str
    notes: list[str]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    """A number, even one with its unit after it."""
    return bool((match := _NUMBER.match(cell)) and (match[0] == cell or is_unit(cell[match.end() :])))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_clock(cell: str) -> bool:
    return bool(_CLOCK.search(cell))


def is_dotted_date(cell: str) -> bool:
    return bool(_DOTTED_DATE.fullmatch(cell))


def read_table(text: str) -> Table:
    """Titles, comments, empty rows and a last row that was cut short are left out."""
    delimiter = _delimiter(_MONITOR_STAMP.sub(r"\2", _head(text)))
    text = _MONITOR_STAMP.sub(lambda line: delimiter.join(line.groups()) if line[2].strip() else "", text)
    if delimiter == ",":
        text = re.sub(r";(?=\r?$)", "", text, flags=re.MULTILINE)  # as the rows of WISDM end
    width, numbers = _shape(_head(text), delimiter)
    if not width:
        raise Unreadable("it has no rows of numbers")
    above: list[list[str]] = []
    rows: list[list[str]] = []
    table = Table([], [], [], [], [], delimiter, [])
    for line, cells in read_rows(io.StringIO(text, newline=""), delimiter, Unreadable):
        if not any(cells):
            table.after_empty.append(len(rows))
        elif not any(cells[1:]) and re.match(r"#\s*\w+ \w", cells[0]):
            continue  # a remark, where `# x` is NumPy's header
        elif not rows and (len(cells) < width or not _is_first_sample(cells, numbers)):
            above.append(cells)
        elif cells in above:
            table.after_header.append(len(rows))
        elif not cells[0].startswith("#"):
            rows.append(cells)
            table.lines.append(line)
    if rows and (any(rows[0][len(rows[-1]) :]) or _ends_within_a_label(text, rows)):
        table.notes.append(f"line {table.lines.pop()} is cut short")
        rows.pop()
    if not rows:
        raise Unreadable("it has no whole row of numbers")
    header = _header(above, rows[0])[:width]
    for line, cells in zip(table.lines, rows, strict=True):
        if any(cells[width:]) or (len(cells) < len(rows[0]) and any(rows[0][len(cells) :])):
            raise Unreadable(f"line {line} has {len(cells)} cells, and the others have {width}")
        cells[width:] = [""] * (width - len(cells))
    return table._replace(header=header + [""] * (width - len(header)), columns=list(zip(*rows, strict=True)))


def decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """The one of the whole file. The other mark, if it occurs, parts thousands."""
    doubtful = ""
    for cells in zip(*(table.columns[index] for index in columns), strict=True):
        for cell in cells:
            marks = re.sub(r"[^.,]", "", cell)
            if _EITHER_WAY.fullmatch(cell):
                doubtful = doubtful or cell
            elif marks and marks.count(marks[-1]) == 1 and is_number(cell):
                return marks[-1]
    if "," in doubtful and table.delimiter == ",":
        raise Unreadable(f"the comma in '{doubtful}' may mark decimals or thousands; save it with neither")
    return "," if "," in doubtful else "."


def numbers(table: Table, index: int, mark: str) -> np.ndarray:
    """A column as float64, with NaN where a value is missing. Times of day become seconds."""
    cells = table.columns[index]
    if mark == ".":
        try:
            return np.array(cells, float)
        except ValueError:
            pass  # the slow way tells a missing value from a wrong one
    values = []
    thousands = re.compile(rf"(?<=\d)[{',' if mark == '.' else '.'}](?=\d{{3}}(?!\d))")
    for line, cell in zip(table.lines, cells, strict=True):
        plain = thousands.sub("", cell.translate(_TYPOGRAPHY))
        try:
            if clock := _CLOCK.search(cell):
                hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
                values.append(3600 * hours + 60 * minutes + seconds)
            elif mark == "," and "." in plain:
                raise ValueError
            else:
                values.append(np.nan if is_missing(cell) else float(plain.replace(mark, ".")))
        except ValueError:
            like = f"1{mark}5"
            raise Unreadable(f"line {line} has '{cell:.40}' where a number such as {like} belongs") from None
    return np.array(values)


def _head(text: str) -> str:
    return "".join(islice(io.StringIO(text, newline=""), HEAD_LINES))


def _delimiter(head: str) -> str:
    """Two columns of integers would have no -0 or 05, and no spaces between the pairs."""
    lines = [line.strip() for line in head.splitlines() if re.search(r"\d,\d", line)]
    numbers = all(re.fullmatch(r"-?\d+(,\d+)?( +-?\d+(,\d+)?)*", line) for line in lines)
    if numbers and any(re.search(r"^-0,|,0\d| ", line) for line in lines):
        return " " if " " in lines[-1] else ";"
    return delimiter_of(head.splitlines(keepends=True), " " if re.search(r"\d +[-+−.]?\d", head) else ";")


def _ends_within_a_label(text: str, rows: list[list[str]]) -> bool:
    *before, last = (cells[-1] for cells in rows)
    cut = before and text.endswith(last) and before[-1].startswith(last)
    return bool(cut and last and not is_number(last) and not is_missing(last) and last not in before)


def _shape(text: str, delimiter: str) -> tuple[int, int]:
    """How many cells and numbers the usual row has."""
    rows = read_rows(text.splitlines(keepends=True), delimiter, Unreadable)
    shapes = Counter((len(cells), sum(map(is_number, cells))) for _, cells in rows)
    return max((shape for shape in shapes if shape[1]), key=lambda one: (shapes[one], one), default=(0, 0))


def _is_first_sample(cells: list[str], numbers: int) -> bool:
    return sum(map(is_number, cells)) > numbers / 2 and not cells[0].startswith("#")


def _header(above: list[list[str]], sample: list[str]) -> list[str]:
    """The last row above the samples that names their columns, with the row of units that may follow it."""
    filled = sum(map(bool, sample))
    named = [
        [cells[0].lstrip("#% "), *cells[1:]]
        for cells in above
        # pandas leaves the heading of its index empty.
        if filled <= sum(map(bool, cells)) + (not cells[0]) and not any(cells[len(sample) :])
        if not any(map(is_number, cells))
    ]
    if len(named) > 1 and _are_units([cell.strip("[]()") for cell in named[-1] if cell]):
        pairs = zip(*named[-2:], strict=False)
        return [f"{column_headed(name).name} [{unit.strip('[]()')}]" for name, unit in pairs]
    return named[-1] if named else []


def _are_units(cells: list[str]) -> bool:
    """Names do not repeat, as units that we do not know may."""
    return sum(map(is_unit, cells)) > len(cells) / 2 or len(set(cells)) < len(cells) or is_unit(cells[0])
