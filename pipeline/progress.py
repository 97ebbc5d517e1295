"""How far a long step has come, and the time that it has left."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_SECONDS_A_LINE, _SECONDS_A_REDRAW = 10, 0.25
_BAR, _LINE = 16, 79  # characters


class Progress:
    """A bar on a terminal, and else a line now and then. A short step is silent."""

    def __init__(self, title: str, total: float, done: float = 0, bar: bool | None = None) -> None:
        self.title, self._total, self._done = title, total, 0.0
        self._bar, self._drawn = sys.stdout.isatty() if bar is None else bar, False
        self.skip(done)

    def skip(self, work: float) -> None:
        """Counts it as done, but not its time."""
        self._started = self._shown = time.monotonic()
        self._done = self._done_before = self._done + work

    def advance(self, work: float = 1) -> None:
        self._done += work
        if time.monotonic() - self._shown < (_SECONDS_A_REDRAW if self._bar else _SECONDS_A_LINE):
            return
        if not self._bar:
            self.say(f"{self._done / self._total:.0%},")
            return
        bar = "#" * round(_BAR * self._done / self._total)
        print(f"{self.title} [{bar:{_BAR}}] {self._time_left()}".ljust(_LINE), end="\r", flush=True)
        self._shown, self._drawn = time.monotonic(), True

    def say(self, words: str) -> None:
        self._shown = time.monotonic()
        print(f"{self.title}: {words} {self._time_left()}".rstrip(), flush=True)

    def clear(self) -> None:
        if self._drawn:
            print(" " * _LINE, end="\r", flush=True)

    def _time_left(self) -> str:
        if not self._done_before < self._done < self._total:
            return ""
        pace = (time.monotonic() - self._started) / (self._done - self._done_before)
        seconds = pace * (self._total - self._done)
        return f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:,.0f} min left"


def tracked(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """`total` is for items that have no length."""
    progress = Progress(title, max(1, len(items) if isinstance(items, Collection) else total or 1))
    for item in items:
        yield item
        progress.advance()
    progress.clear()
