"""Plain-text tables."""

from collections.abc import Sequence
from itertools import zip_longest


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """A row's last cell may run on, so a long remark does not widen its column."""
    widths = [max(map(len, column)) for column in zip_longest(*(row[:-1] for row in rows), fillvalue="")]
    for row in rows:
        print("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip())
