"""Decodes a whole dataset on several threads, in memory that does not grow with it."""

import io
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from pipeline.data.entry import Entry, Unreadable
from pipeline.data.findings import Cause
from pipeline.data.listing import Listing, read_files
from pipeline.data.store import Placement
from pipeline.inputs.image.files import NEARLY_BLACK, decode
from stm32_export.frontends.camera.resizing import WHOLE, Crop, Size, lay_out, resize

_THREADS = min(os.cpu_count() or 1, 4)  # each may hold a whole photo
# Under this size, a file's time goes to Python rather than to the decoder, and threads only contend.
_THREAD_WORTHY_BYTES = 8192
_TRAIN_SCALE = 1.5


@dataclass(frozen=True)
class Framing:
    size: Size  # as deployed
    train_size: Size
    color: str
    resize: str
    color_guessed: bool = False  # from a look at a few files
    crop: Crop = WHOLE

    def shape(self, split: str) -> tuple[int, int, int]:
        size = self.train_size if split in ("train", "unlabelled") else self.size
        return (*size, 1 if self.color == "gray" else 3)

    def placement(self, upright: Size, split: str) -> Placement:
        source, target = lay_out(upright, self.shape(split)[:2], self.resize, self.crop)
        scale_y, scale_x = target.height / source.height, target.width / source.width
        top, left = target.top - source.top * scale_y, target.left - source.left * scale_x
        return Placement(*upright, scale_y, scale_x, top, left)


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    pixels: bytes = b""  # at the deployed size
    train_pixels: bytes = b""
    upright: Size = (0, 0)  # of the photo
    doubts: tuple[Cause, ...] = ()
    problem: str | None = None


def training_size(size: Size, native: Size, mode: str) -> Size:
    """Larger than deployed, so that random crops stay sharp, as far as the photos have the detail."""
    ratios = native[0] / size[0], native[1] / size[1]
    scale = max(1, min(_TRAIN_SCALE, max(ratios) if mode == "pad" else min(ratios)))
    return round(size[0] * scale), round(size[1] * scale)


def decode_all(listing: Listing, framing: Framing) -> Iterator[Outcome]:
    """An outcome for each entry, in no particular order."""
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for entry, content in read_files(listing):
            if isinstance(content, OSError):
                yield Outcome(entry, problem=content.strerror or str(content))
            elif len(content) < _THREAD_WORTHY_BYTES:
                yield _decode(entry, content, framing)
            else:
                pending.append(pool.submit(_decode, entry, content, framing))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _decode(entry: Entry, content: bytes, framing: Framing) -> Outcome:
    try:
        image = decode(io.BytesIO(content), framing.size, framing.color, framing.crop)
    except Unreadable as error:
        return Outcome(entry, problem=str(error))
    pixels = train_pixels = resize(image.pixels, framing.size, framing.resize)
    if framing.train_size != framing.size and entry.split in (None, "train"):
        train_pixels = resize(image.pixels, framing.train_size, framing.resize)
    signs = {
        Cause.underfilled: image.underfilled,
        Cause.dark: pixels.max() <= NEARLY_BLACK and not image.underfilled,
        Cause.coloured: image.lost_colour and framing.color_guessed,
    }
    doubts = tuple(cause for cause, is_so in signs.items() if is_so)
    return Outcome(entry, pixels.tobytes(), train_pixels.tobytes(), image.upright, doubts)
