"""What the user's photos are like, from a look at a few."""

from dataclasses import replace
from statistics import median_low

from pipeline.data.entry import few
from pipeline.data.listing import Listing, read_files
from pipeline.inputs.image.files import Unreadable, peek
from stm32_export.errors import Error
from stm32_export.frontends.camera.resizing import WHOLE, Crop, crop_of

_PEEKED_IMAGES = 32


def native_format(listing: Listing, crop: Crop = WHOLE) -> tuple[tuple[int, int], str]:
    """The typical height and width of the images' part `crop`, and `gray` if none that we see has colour."""
    # Picked by content, so that the names and the order of the files do not matter.
    picked = sorted(listing.training_entries, key=lambda entry: entry.digest or "~")[:_PEEKED_IMAGES]
    seen, problems = [], []
    for entry, content in read_files(replace(listing, entries=picked)):
        try:
            if isinstance(content, OSError):
                raise content
            seen.append(peek(content))
        except (OSError, Unreadable) as error:
            problems.append(f"{entry.name} ({error})")
    if not seen:  # otherwise the data stage reports them
        raise Error(f"No image that we tried in {listing.path} can be read: {few(problems)}.")
    sizes, coloured = zip(*seen, strict=True)
    height, width = map(median_low, zip(*sizes, strict=True))
    return crop_of((height, width), crop).size, "rgb" if any(coloured) else "gray"
