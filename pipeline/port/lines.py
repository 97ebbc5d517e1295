"""From a port's bytes to its lines, and which of those are samples."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_NUMBER = re.compile(r"[-+]?(\d{1,20}\.?\d*|\.\d+)([eE][-+]?[0-2]?\d)?", re.ASCII)
_SEPARATOR = re.compile(r"[ \t]*,[ \t]*|[ \t]+")
_LINE_END = re.compile(rb"[\r\n]")
_WORD = re.compile(r"(?<![a-z])(?!nan\b|inf\b|ovf\b)[a-z]{3}", re.IGNORECASE)  # but a float that went wrong
_LONGEST_LINE = 1024


class Line(NamedTuple):
    arrival: float  # when this computer read its end, in seconds
    text: str  # if it is all numbers, with commas between them
    width: int  # how many numbers; 0 if it has anything else, or may be only a part of a line

    @property
    def is_message(self) -> bool:
        """Words that the board meant to print. Any other line stands for a sample, whole or damaged."""
        return not self.width and bool(_WORD.search(self.text))


class Splitter:
    """Takes a stream in chunks of any size."""

    def __init__(self) -> None:
        self.unfinished = b""
        self._joined_midway = True

    def lines(self, arrival: float, chunk: bytes) -> list[Line]:
        *ended, unfinished = _LINE_END.split(self.unfinished + chunk)
        self.unfinished = unfinished[: _LONGEST_LINE + 1]
        lines = []
        for raw in ended:
            # The tail of a line can look like a whole one, so the first is never trusted.
            whole, self._joined_midway = not self._joined_midway and len(raw) <= _LONGEST_LINE, False
            text = raw[:_LONGEST_LINE].decode("ascii", "replace").strip(" \t")
            if text or len(raw) > _LONGEST_LINE:
                values = _SEPARATOR.split(text.removesuffix(",").rstrip(" \t"))
                numeric = whole and all(map(_NUMBER.fullmatch, values))
                lines.append(
                    Line(arrival, ",".join(values), len(values)) if numeric else Line(arrival, text, 0)
                )
        return lines


def usual_width(lines: Iterable[Line]) -> int:
    """The number of values in most lines of numbers, or 0 if there is none."""
    widths = Counter(line.width for line in lines if line.width)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def sampled(lines: Sequence[Line], width: int) -> list[Line]:
    """A line for each turn of the board's loop, from the first whole sample to the last."""
    whole = [index for index, line in enumerate(lines) if line.width == width]
    return [line for line in lines[whole[0] : whole[-1] + 1] if not line.is_message] if whole else []


def left_out(lines: Iterable[Line], width: int) -> Counter[str]:
    return Counter(
        "messages" if line.is_message else "damaged or partial lines" for line in lines if line.width != width
    )


def left_out_sentence(counts: Counter[str]) -> str:
    counted = " and ".join(
        f"{count:,} {what.removesuffix('s' * (count == 1))}" for what, count in counts.items()
    )
    return f"Left out {counted or 'no line'}."
