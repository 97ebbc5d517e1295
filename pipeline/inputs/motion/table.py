"""Finds a log's header and its rows of samples, among titles, remarks and a serial monitor's additions."""

import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from pipeline.data.entry import Unreadable
from pipeline.data.rows import Line, delimiter_of, read_rows
from pipeline.inputs.motion.columns import column_headed, is_unit
from pipeline.inputs.motion.numbers import is_clock, is_missing, is_number
from pipeline.runs.signal_format import triads

HEAD_LINES = 80  # enough to tell how a log is laid out

_MONITOR_STAMP = re.compile(
    r"(\d\d:\d\d:\d\d\.\d{3})(?: -?> ?| (?=[-+]?[\d.]+,))|\[((?:[\d-]+ )?\d\d:\d\d:\d\d[.:]\d{3})\] ?"
)
_BRACKETED = re.compile(r"^[\[(]([-+\d][^\[\]()]*,[^\[\]()]*\d)[\])](?=\s*$)")  # as Python prints a list
_OPENING_WORDS = re.compile(r"^[^\W\d][^\d,;\t]*? (?=[-+]?\.?\d)")  # Accel, of `Accel X: 0.1`
_VALUE_NAME = re.compile(r"\b([^\W\d]\w*) ?[:=] *(?=[-+]?\.?\d)")  # as Arduino's Serial Plotter takes them
_FEWEST_ALIKE = 60  # rows that show a fixed number of decimals, where most programs drop a last 0
_CELLS_AT_ONCE = 100_000
_TEXT = np.dtypes.StringDType()


class Table(NamedTuple):
    header: list[str]  # empty strings if there is none
    cells: np.ndarray  # (rows, columns), as text
    lines: np.ndarray  # each row's number in the file
    after_empty: list[int]  # the rows that follow an empty one
    after_header: list[int]  # the rows that follow a repeated header, where a logger began again
    delimiter: str
    notes: list[str]


def read_table(content: bytes, most_lines: int | None = None) -> Table:
    """Titles, remarks, empty rows and a first or last row that was cut short are left out."""
    try:
        with io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="") as text:
            lines, delimiter, names = _plain_lines(islice(text, most_lines))
            table = _table(read_rows(lines, delimiter, Unreadable), delimiter, names)
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text; save it as 'CSV UTF-8'") from None
    last = table.cells[:, -1]
    if (content[-1:].isalpha() and _ends_within_a_label(last)) or (
        content[-1:].isdigit() and _is_cut(last[::-1])
    ):
        table.notes.append(f"line {table.lines[-1]} is cut short")
        table = table._replace(cells=table.cells[:-1], lines=table.lines[:-1])
    # Gestures are known by their equal lengths, so a log of those keeps its first row.
    is_unbroken = not any(row < len(table.lines) for row in (*table.after_empty, *table.after_header))
    if is_unbroken and table.lines[:1].tolist() == [1] and _is_cut(table.cells[:, 0]):
        table.notes.append("line 1 is cut short")
        table = table._replace(cells=table.cells[1:], lines=table.lines[1:])
    return table


def _plain_lines(lines: Iterator[str]) -> tuple[Iterator[str], str, list[str]]:
    """The lines with only cells in them, their delimiter, and the names that stood before the values."""
    head = list(islice(lines, HEAD_LINES))
    unstamped = [line[stamp.end() :] if (stamp := _MONITOR_STAMP.match(line)) else line for line in head]
    bare = [_BRACKETED.sub(r"\1", line) for line in unstamped]
    usual = Counter(
        tuple(_VALUE_NAME.findall(line)) for line in bare[::4] + bare[-2:] if re.search(r"\d", line)
    )
    names = list(max(usual, key=usual.__getitem__, default=()))
    delimiter = _delimiter([_VALUE_NAME.sub("", line) for line in bare] if names else bare)

    def plain(line: str) -> str:
        stamp = _MONITOR_STAMP.match(line)
        line = _BRACKETED.sub(r"\1", line[stamp.end() :] if stamp else line)
        if names and _VALUE_NAME.findall(line) == names:
            line = _OPENING_WORDS.sub("", _VALUE_NAME.sub("", line))
        if delimiter == ",":
            line = re.sub(r";(?=\s*$)", "", line)  # as the rows of WISDM end
        return f'"{stamp[1] or stamp[2]}"{delimiter}{line}' if stamp and line.strip() else line

    every = chain(head, lines)
    if names and unstamped != head:
        return map(plain, every), delimiter, ["time", *names]
    dressed = names or bare != head or (delimiter == "," and ";" in "".join(head))
    return map(plain, every) if dressed else every, delimiter, names


def _delimiter(head: list[str]) -> str:
    """Two columns of integers would have no -0 or 05, and no spaces between the pairs."""
    lines = [line.strip() for line in head if re.search(r"\d,\d", line)]
    numbers = all(re.fullmatch(r"-?\d+(,\d+)?( +-?\d+(,\d+)?)*", line) for line in lines)
    if numbers and any(re.search(r"^-0,|,0\d| ", line) for line in lines):
        return " " if " " in lines[-1] else ";"
    filled = [line for line in head if line.strip() and not line.startswith("#")]
    spaced = bool(filled) and re.search(r"\d +[-+−.]?\d", filled[len(filled) // 2])
    return delimiter_of(filled[len(filled) // 4 :], " " if spaced else ";")


def _table(rows: Iterator[Line], delimiter: str, names: list[str]) -> Table:
    head = list(islice(rows, HEAD_LINES))
    first, width = _first_sample([cells for _, cells in head])
    above = [cells for _, cells in head[:first] if any(cells) and not _is_remark(cells)]
    sample = head[first][1]
    if names and sum(is_number(cell) or is_clock(cell) for cell in sample) > len(names):
        names = []  # they head several values each, as in `acc: 0.1, 0.2, 9.8`
    header = names or _header(above, [cells for _, cells in head[first:]], width, delimiter)
    notes = [f"line {line} is cut short" for line, cells in head[:first][-1:] if _is_scrap(cells)]
    if not header and _is_numbered(sample):
        header, above, first = sample, [*above, sample], first + 1

    after_empty, after_header, lines = [], [], array("i")
    blocks, block, short = [], [], ""
    for line, cells in chain(head[first:], rows):
        if not any(cells):
            after_empty.append(len(lines))
        elif cells in above:
            after_header.append(len(lines))
        elif not _is_commented(cells):
            if short or any(cells[width:]):
                raise Unreadable(
                    f"{short or f'line {line} has {len(cells)} cells'}, and the others have {width}"
                )
            if len(cells) < width and any(sample[len(cells) :]):
                short, cut_line = f"line {line} has {len(cells)} cells", line  # no harm in the last
                continue
            block += cells if len(cells) == width else (cells + [""] * width)[:width]
            lines.append(line)
            if len(block) > _CELLS_AT_ONCE:  # as Python's strings, they take several times the room
                blocks.append(np.array(block, _TEXT))
                block.clear()
    if not lines:
        raise Unreadable("it has no whole row of numbers")
    notes += [f"line {cut_line} is cut short"] if short else []
    every = np.concatenate([*blocks, np.array(block, _TEXT)]).reshape(-1, width)
    header = ["time" if is_clock(name) else name for name in (header + [""] * width)[:width]]
    return Table(header, every, np.array(lines), after_empty, after_header, delimiter, notes)


def _first_sample(head: list[list[str]]) -> tuple[int, int]:
    """Its place, and how many cells the usual row has."""
    counts = [0 if _is_commented(cells) else sum(map(is_number, cells)) for cells in head]
    shapes = Counter((len(cells), count) for cells, count in zip(head, counts, strict=True) if count)
    if not shapes:
        raise Unreadable("it has no rows of numbers")
    width, usual = max(shapes, key=lambda shape: (shapes[shape], shape))
    return next(i for i, count in enumerate(counts) if len(head[i]) >= width and count > usual / 2), width


def _header(above: list[list[str]], rows: list[list[str]], width: int, delimiter: str) -> list[str]:
    """The last row above the samples that names columns, with the row of units that may follow it."""
    named = [
        [cells[0].lstrip("#% "), *cells[1:]]
        for cells in above
        if not any(map(is_number, cells)) and (_filled(cells) > 1 or _filled(rows[0]) == 1)
    ]
    header = named[-1] if named else []
    if len(named) > 1 and _are_units([cell.strip("[]()") for cell in header if cell]):
        units = (unit.strip("[]()") for unit in chain(header, repeat("")))
        header = [
            f"{column_headed(name).name} [{unit}]" if name and unit else name
            for name, unit in zip(named[-2], units, strict=False)
        ]
    if not header or _filled(rows[0]) <= _filled(header) <= width:
        return header
    firsts = [cells[0] for cells in rows if len(cells) == width]
    if _filled(header) == width - 1 and firsts == list(map(str, range(1, len(firsts) + 1))):
        return ["", *header]  # R numbers its rows, and gives that column no heading
    columns = list(map(column_headed, filter(None, header)))
    words = delimiter != " " and all(re.fullmatch(r"\w+", column.name) for column in columns)
    if words or triads([column.name for column in columns]) or any(is_unit(one.unit) for one in columns):
        raise Unreadable(
            f"its header has {_filled(header)} names, and its rows have {_filled(rows[0])} cells; "
            "edit the header so that it names each column once"
        )
    return []  # a title


def _filled(cells: list[str]) -> int:
    """How many there are, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _is_commented(cells: list[str]) -> bool:
    """A spreadsheet's #N/A and #DIV/0! are values."""
    return bool(cells) and cells[0].startswith("#") and not re.fullmatch(r"#(N/?[AV]|\S+[!?])", cells[0])


def _is_remark(cells: list[str]) -> bool:
    """`# x` is rather NumPy's header."""
    return not any(cells[1:]) and bool(re.match(r"#\s*\w+ \w", cells[0]))


def _is_scrap(cells: list[str]) -> bool:
    """The end of a row, where a serial monitor began to listen."""
    return any(cells) and all(is_number(cell) for cell in cells if cell)


def _is_numbered(cells: list[str]) -> bool:
    """pandas heads columns 0, 1 and 2 unless they have names."""
    numbers = list(filter(is_number, cells))
    return numbers == list(map(str, range(len(numbers)))) and (len(numbers) > 2 or not cells[0])


def _are_units(cells: list[str]) -> bool:
    """Names do not repeat, as units that we do not know may."""
    return sum(map(is_unit, cells)) > len(cells) / 2 or len(set(cells)) < len(cells) or is_unit(cells[0])


def _ends_within_a_label(column: np.ndarray) -> bool:
    before, last = column[:-1], column[-1]
    cut = len(before) and last and before[-1].startswith(last) and not is_missing(last)
    return bool(cut and not (before == last).any())


def _is_cut(column: np.ndarray) -> bool:
    """Whether its first cell has fewer decimals than those after it, which all have the same number."""
    first, *others = (len(re.sub(r"^[^.,]*", "", cell)) for cell in column[:HEAD_LINES])
    return len(others) >= _FEWEST_ALIKE and len(set(others)) == 1 and first < others[0]
