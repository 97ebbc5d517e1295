"""The one reader of tables, for labels and logs alike: from text to rows of cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

Line = tuple[int, list[str]]  # the number of a row's last line in the file, and its cells


def delimiter_of(head: list[str], otherwise: str = ",") -> str:
    """The one that gives the most regular rows, by CleverCSV's measure, in the lines under any title."""
    sample = re.sub(r"(?<=[;\t|,]) +|\0", "", "".join(list(filter(str.strip, head))[-20:]))
    present = [delimiter for delimiter in ";\t|," if delimiter in sample] or [otherwise]
    if len(present) == 1:
        return present[0]
    from clevercsv.consistency import ConsistencyDetector, SimpleDialect  # slow to import

    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in present]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    # A tie goes to the first, as commas also occur inside cells.
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or otherwise


def read_rows(lines: Iterable[str], delimiter: str, refusal: Callable[[str], Exception]) -> Iterator[Line]:
    """The last row is an empty one, unless a quote is left open."""
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((reader.line_num, list(map(str.strip, cells))) for cells in reader)
    except csv.Error as error:
        raise refusal(f"line {reader.line_num}: {error}; look for a quote left open") from error


def escaped(cell: str) -> str:
    """With no line break or escape sequence for a terminal to act on."""
    return "".join(
        letter if letter.isprintable() or letter == "\xa0" else ascii(letter)[1:-1] for letter in cell
    )
