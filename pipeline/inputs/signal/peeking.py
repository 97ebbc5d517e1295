"""What sound and motion both take from a listing, to choose their format by."""

import re
from collections.abc import Iterable
from dataclasses import replace

from pipeline.data.entry import grouped
from pipeline.data.listing import Listing
from stm32_export.errors import Error, did_you_mean

MAX_WINDOWS = 1_000_000

_PEEKED = 240  # files
_IDLE = re.compile(
    r"silen(ce|t)|(background)?(noise)?|ambient|unknown|others?|idle|none|nothing|negative|still|rest"
)


def peeked(listing: Listing) -> Listing:
    """Some files of each class, picked by content, so that their names and order do not matter."""
    by_content = sorted(listing.training_entries, key=lambda entry: entry.digest or "~")
    of_class = grouped(by_content, lambda entry: entry.label)
    each = max(3, _PEEKED // len(of_class))
    picked = {entry for entries in of_class for entry in entries[:each]}
    return replace(listing, entries=[entry for entry in listing.entries if entry in picked])


def idle_classes(named: list[str] | None, classes: list[str]) -> tuple[str, ...]:
    if named is None:
        words = {name: re.sub(r"[\W_]", "", name.lower()) for name in classes}
        return tuple(name for name, word in words.items() if word and _IDLE.fullmatch(word))
    for name in named:
        if name not in classes:
            raise Error(f"input.idle: there is no class '{name}'. {did_you_mean(name, classes)}")
    return tuple(sorted(set(named)))


def refuse_too_many_windows(lengths: Iterable[int], window: int, rate_hz: float) -> None:
    """Of stretches of so many samples, which may be only some of the data's."""
    if (count := sum(max(0, 2 * length // window - 1) for length in lengths)) > MAX_WINDOWS:
        raise Error(
            f"The data has at least {count:,} windows of {1000 * window / rate_hz:g} ms, and the limit is "
            f"{MAX_WINDOWS:,}. Lengthen input.window_ms, or give a part of the data."
        )
