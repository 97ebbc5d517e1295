"""How far a long step has come, and the time that it has left."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_SECONDS_A_LINE, _SECONDS_A_REDRAW = 10, 1


class Progress:
    """A step that is over before the first line is due prints nothing. On a terminal the line is redrawn."""

    def __init__(self, title: str, total: float, done: float = 0) -> None:
        self._title, self._total, self._done, self._done_before = title, total, done, done
        self._started = self._shown = time.monotonic()

    def restart_clock(self) -> None:
        """After work that tells nothing of the rest, such as the first step's tracing."""
        self._started = self._shown = time.monotonic()
        self._done_before = self._done

    @property
    def time_left(self) -> str:
        if self._done == self._done_before:
            return ""
        pace = (time.monotonic() - self._started) / (self._done - self._done_before)
        seconds = pace * max(self._total - self._done, 0)
        return f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:,.0f} min left"

    def advance(self, work: float = 1) -> None:
        self._done += work

    def show(self) -> None:
        """Prints a line, if one is due."""
        redrawn = sys.stdout.isatty()
        if time.monotonic() - self._shown >= (_SECONDS_A_REDRAW if redrawn else _SECONDS_A_LINE):
            self._shown = time.monotonic()
            line = f"{self._title}: {self._done / self._total:.0%}, {self.time_left}"
            print(f"{line:60}\r" if redrawn else f"{line}\n", end="", flush=True)

    def say(self, words: str) -> None:
        """A line that stays."""
        self._shown = time.monotonic()
        print(f"{self._title}: {words}  {self.time_left}".rstrip(), flush=True)

    def clear(self) -> None:
        if sys.stdout.isatty() and self._shown > self._started:
            print(f"{'':60}\r", end="", flush=True)


def tracked(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """`total` is for items that have no length."""
    progress = Progress(title, max(1, len(items) if isinstance(items, Collection) else total or 1))
    for item in items:
        yield item
        progress.advance()
        progress.show()
    progress.clear()
