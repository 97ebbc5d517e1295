"""What the user's photos are like, from a look at a few."""

from dataclasses import replace
from statistics import median_low

from pipeline.data.entry import Entry, grouped
from pipeline.data.listing import Listing, looked_at
from pipeline.inputs.image.files import peek
from stm32_export.frontends.camera.resizing import WHOLE, Crop, crop_of

_PEEKED_IMAGES, _PEEKED_OF_A_CLASS = 32, 8


def native_format(listing: Listing, crop: Crop = WHOLE) -> tuple[tuple[int, int], str]:
    """The typical height and width of the images' part `crop`, and `gray` if none that we see has colour."""
    # Picked by content, so that the names and the order of the files do not matter.
    entries = sorted(listing.training_entries, key=lambda entry: entry.digest or "~")
    sizes, coloured = zip(*_peeked(listing, entries[:_PEEKED_IMAGES]), strict=True)
    if not any(coloured):  # colour may be the very thing that marks a rare class
        classes = grouped(entries, lambda entry: entry.label)
        picked = [entry for of_class in classes for entry in of_class[:_PEEKED_OF_A_CLASS]]
        _, coloured = zip(*_peeked(listing, picked), strict=True)
    height, width = map(median_low, zip(*sizes, strict=True))
    return crop_of((height, width), crop).size, "rgb" if any(coloured) else "gray"


def _peeked(listing: Listing, entries: list[Entry]) -> list[tuple[tuple[int, int], bool]]:
    return [
        seen for _, seen in looked_at(replace(listing, entries=entries), lambda _, file: peek(file.read()))
    ]
