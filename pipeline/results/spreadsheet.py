"""CSV files for people to open."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: Path, columns: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(map(_as_text, row) for row in [columns, *rows])


def _as_text(cell: str | float) -> str | float:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
