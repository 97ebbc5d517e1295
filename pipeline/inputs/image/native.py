"""What the user's photos are like, from a look at a few."""

from dataclasses import replace
from statistics import median_low

from pipeline.data.entry import Entry, few
from pipeline.data.listing import Listing, read_files
from pipeline.data.splitting import linked
from pipeline.inputs.image.files import Unreadable, peek
from stm32_export.errors import Error

_PEEKED_IMAGES, _PEEKED_OF_A_CLASS = 32, 8


def native_format(listing: Listing) -> tuple[tuple[int, int], str]:
    """The typical height and width of the images, and `gray` if none that we look at has colour."""
    # Picked by content, so that the names and the order of the files do not matter.
    entries = sorted(listing.training_entries, key=lambda entry: entry.digest or "~")
    sizes, coloured = zip(*_peeked(listing, entries[:_PEEKED_IMAGES]), strict=True)
    if not any(coloured):  # colour may be the very thing that marks a rare class
        classes = linked(entries, ([entry.label] for entry in entries))
        picked = [entry for of_class in classes for entry in of_class[:_PEEKED_OF_A_CLASS]]
        _, coloured = zip(*_peeked(listing, picked), strict=True)
    height, width = map(median_low, zip(*sizes, strict=True))
    return (height, width), "rgb" if any(coloured) else "gray"


def _peeked(listing: Listing, entries: list[Entry]) -> list[tuple[tuple[int, int], bool]]:
    seen, problems = [], []
    for entry, content in read_files(replace(listing, entries=entries)):
        try:
            if isinstance(content, OSError):
                raise content
            seen.append(peek(content))
        except (OSError, Unreadable) as error:
            problems.append(f"{entry.name} ({error})")
    if not seen:  # otherwise the data stage reports them
        raise Error(f"No image that we tried in {listing.path} can be read: {few(problems)}.")
    return seen
