"""One decoder for training and prediction: an image file to the pixels that a viewer shows."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from pipeline.data.entry import Unreadable
from pipeline.data.limits import MAX_PIXELS
from pipeline.data.placeholders import HEAD_BYTES, placeholder
from pipeline.inputs.image.geometry import Shape
from stm32_export.errors import Error
from stm32_export.frontends.camera import resizing
from stm32_export.frontends.camera.resizing import WHOLE, Crop, Size

pi_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# Content decides the format, not the name. Pillow knows more, but hands some to other programs.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "HEIF")
# A JPEG decodes much faster at 1/2, 1/4 or 1/8 scale. Keep this many pixels across each final one.
_DRAFT_MARGIN = 4
_STRIP_PIXELS = 2**20
NEARLY_BLACK = 16  # of 255
_TOO_LARGE = f"it has more than {MAX_PIXELS // 10**6} megapixels"


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray  # uint8 HxWxC
    underfilled: bool  # a 16-bit file whose values all fit in 12 bits
    upright: Size  # of the photo, which `pixels` may be a scaled part of
    lost_colour: bool  # it had colour, and gray was asked for


def load_image(file: str | Path, size: Size, color: str, resize: str, crop: Crop = WHOLE) -> np.ndarray:
    """The uint8 HxWxC pixels that the model is given for `file`."""
    return resizing.resize(load_photo(file, size, color, crop), size, resize)


def load_photo(file: str | Path, size: Size | None, color: str, crop: Crop = WHOLE) -> np.ndarray:
    """The pixels that `decode` gives for `file`."""
    try:
        with Path(file).open("rb") as stream:
            return decode(stream, size, color, crop).pixels
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    except Unreadable as error:
        raise Error(f"Cannot read {file}: {error}. Use another copy of the image.") from error


def decode(stream: BinaryIO, size: Size | None, color: str, crop: Crop = WHOLE) -> Decoded:
    """Upright 8-bit pixels of the part `crop`: enough to be resized to `size`, or else all of them."""
    with _opened(stream) as image:
        # Pillow narrows 16-bit colour as it loads, so only the decoder's arguments show the depth.
        deep = image.mode.startswith("I") or any(re.search(";16[BLN]", str(tile.args)) for tile in image.tile)
        upright = _upright_size(image)  # which loads a PNG, to look for EXIF
        if size:
            share = min(crop[2] - crop[0], crop[3] - crop[1])
            image.draft(None, (math.ceil(_DRAFT_MARGIN * max(size) / share),) * 2)
        ImageOps.exif_transpose(image, in_place=True)
        pixels = resizing.cropped(_pixels(image, "L" if color == "gray" else "RGB"), crop)
        lost_colour = color == "gray" and _has_colour(image)
    return Decoded(pixels, deep and pixels.max() <= NEARLY_BLACK, upright, lost_colour)


def peek(content: bytes) -> tuple[Size, bool]:
    """An image's upright size and whether it has colour. A gray picture saved as RGB has none."""
    with _opened(io.BytesIO(content)) as image:
        size = _upright_size(image)
        image.thumbnail((64, 64), Image.Resampling.NEAREST, reducing_gap=1)
        return size, _has_colour(image)


def shape_of(content: bytes) -> Shape | None:
    """Without decoding it. None for a file that cannot be read."""
    with suppress(Unreadable), _opened(io.BytesIO(content)) as image:
        return Shape(image.size, _orientation(image))
    return None


@contextmanager
def _opened(stream: BinaryIO) -> Iterator[ImageFile.ImageFile]:
    if not (head := stream.read(HEAD_BYTES)):
        raise Unreadable("the file is empty")
    if found := placeholder(head):
        raise Unreadable(f"it is {found}")
    try:
        with Image.open(stream, formats=_FORMATS) as image:
            if image.height * image.width > MAX_PIXELS:
                raise Unreadable(_TOO_LARGE)
            if image.mode == "F":
                raise Unreadable("its pixels are floating-point, with no fixed white")
            yield image
    except (Unreadable, MemoryError):
        raise
    except UnidentifiedImageError as error:
        raise Unreadable("it is not a JPEG, PNG, BMP, WebP, TIFF, GIF, HEIC, AVIF or PNM image") from error
    except Image.DecompressionBombError as error:
        raise Unreadable(_TOO_LARGE) from error
    except Exception as error:  # on damaged bytes the decoders raise a dozen unrelated types
        raise Unreadable(f"it is damaged or cut short ({str(error).strip()})") from error


def _upright_size(image: Image.Image) -> Size:
    return image.size if _orientation(image) >= 5 else (image.height, image.width)  # 5 to 8 lie on their side


def _orientation(image: Image.Image) -> int:
    """A TIFF's size is upright already."""
    orientation = image.getexif().get(0x0112, 1)
    return int(orientation) if image.format != "TIFF" and orientation in range(1, 9) else 1


def _has_colour(image: Image.Image) -> bool:
    if image.mode in ("1", "L", "LA") or image.mode.startswith("I"):
        return False
    sample = image.resize((min(image.width, 64), min(image.height, 64)), Image.Resampling.NEAREST)
    return bool(np.ptp(np.asarray(_flatten(sample, "RGB")), axis=-1).max() > 2)


def _pixels(image: Image.Image, mode: str) -> np.ndarray:
    """A strip at a time, for every conversion makes a copy with four bytes a pixel."""
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        box = (0, top, image.width, min(top + rows, image.height))
        strip = image if rows >= image.height else image.crop(box)
        pixels[top : top + rows] = np.atleast_3d(np.asarray(_flatten(strip, mode)))
    return pixels


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    """`Image.convert`, but 16 bits are scaled, not clipped, and what is transparent shows white."""
    if image.mode.startswith("I"):
        levels = np.asarray(image).astype(np.int32).clip(0, 65535)
        image = Image.fromarray((levels >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return image if image.mode == mode else image.convert(mode)
