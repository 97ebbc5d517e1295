"""A log's cells as numbers, however they are spelt."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pipeline.data.entry import Unreadable
from pipeline.data.rows import escaped
from pipeline.inputs.motion.columns import is_unit

_NUMBER = re.compile(r"[-+−]?(\d+([.,'\u00a0\u202f]\d+)*\.?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+|:\d{3})?)(?!\d)")
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d\d?\.\d{2,4}")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234
_HUNDREDS = re.compile(r"[-+−]?[1-9]\d\d")
_TYPOGRAPHY = {ord("−"): "-", ord("'"): None, 0xA0: None, 0x202F: None}
# What loggers write for a reading that failed: -999, 8888, 1000000, or the end of an integer's range.
_ERROR_CODE = re.compile(
    r"999(\.9+)?|(\d)\2{3,}(\.\2+)?|10{4,}|3276[78]|6553[56]|214748364[78]|429496729[56]"
)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    """A number, even one with its unit after it or in an accountant's brackets."""
    return bool(
        (match := _NUMBER.match(cell := cell.strip("()").rstrip("-")))
        and (match[0] == cell or is_unit(cell[match.end() :]))
    )


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_clock(cell: str) -> bool:
    return bool(_CLOCK.search(cell))


def without_clock(cell: str) -> str:
    return _CLOCK.sub("", cell)


def is_dotted_date(cell: str) -> bool:
    return bool(_DOTTED_DATE.fullmatch(cell))


def decimal_mark(sensors: Sequence[np.ndarray], others: Sequence[np.ndarray], delimiter: str) -> str:
    """The one of the whole file. The other mark, if it occurs, parts thousands."""
    doubtful, beside_hundreds = "", False
    for column in (*sensors, *others):
        marked = (np.strings.find(column, ".") >= 0) | (np.strings.find(column, ",") >= 0)
        for cell in column[marked]:
            marks = re.sub(r"[^.,]", "", cell)
            if _EITHER_WAY.fullmatch(cell):
                doubtful = doubtful or cell
            elif marks.count(marks[-1]) == 1 and is_number(cell):
                return marks[-1]
        if marked.any():  # 1.087 under 889; or beside it, where commas could have marked decimals
            beside = [column, *(sensors if delimiter != "," else ())]
            beside_hundreds |= any(_HUNDREDS.fullmatch(cell) for one in beside for cell in one)
    if doubtful and (beside_hundreds or delimiter in doubtful):
        raise Unreadable(
            f"the mark in '{doubtful}' may be of decimals or thousands; "
            "set input.decimal_mark to point or comma, whichever the logs use for decimals"
        )
    return "," if "," in doubtful else "."


def numbers(cells: np.ndarray, lines: np.ndarray, mark: str) -> np.ndarray:
    """Cells as float64, with NaN where a value is missing. Times of day become seconds."""
    with suppress(ValueError):  # the slow way tells a missing value from a wrong one
        if mark == ".":
            return cells.astype(float)
        if (np.strings.find(cells, ".") < 0).all():
            return np.strings.replace(cells, ",", ".").astype(float)
    values = np.empty(len(cells))
    thousands = re.compile(rf"(?<=\d)[{',' if mark == '.' else '.'}](?=\d{{3}}(?!\d))")
    for row, cell in enumerate(cells):
        plain = thousands.sub("", cell.translate(_TYPOGRAPHY))
        try:
            if clock := _CLOCK.search(cell):
                hours, minutes, seconds = (float(re.sub("[,:]", ".", part)) for part in clock.groups("0"))
                values[row] = 3600 * hours + 60 * minutes + seconds
            elif mark == "," and "." in plain:
                raise ValueError
            else:
                values[row] = np.nan if is_missing(cell) else float(plain.replace(mark, "."))
        except ValueError:
            wrong = f"line {lines[row]} has '{escaped(cell):.40}'"
            raise Unreadable(f"{wrong} where a number such as 1{mark}5 belongs") from None
    return values


def without_error_codes(values: np.ndarray) -> np.ndarray:
    """With NaN for an extreme that is spelt as such a code, and lies far from all the other values."""
    values = np.where(np.abs(values) < 1e30, values, np.nan)
    for extreme in (np.fmin.reduce, np.fmax.reduce) * 2:
        if _ERROR_CODE.fullmatch(f"{abs(code := extreme(values)):.10g}"):
            rest = values[np.isfinite(values) & (values != code)]
            if len(rest) and np.abs(rest - code).min() > max(np.ptp(rest) / 2, abs(code) / 3):
                values[values == code] = np.nan
    return values
