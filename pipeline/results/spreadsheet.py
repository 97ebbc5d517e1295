"""CSV files for people to open."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: Path, columns: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in [columns, *rows])
    # Excel needs the mark to read anything beyond ASCII, and some scripts trip over it.
    file.write_text(text.getvalue(), "utf-8" if text.getvalue().isascii() else "utf-8-sig", newline="")


def _as_text(cell: str | float) -> str | float:
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
