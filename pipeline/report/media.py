"""Samples inside the page, as data URLs."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from pipeline.inputs.kind import Exhibit

_PICTURE_SIDE = 256


class Media(NamedTuple):
    picture: str
    sound: str | None


def embedded(exhibit: Exhibit) -> Media:
    sound = _data_url("audio/wav", exhibit.wav) if exhibit.wav else None
    if exhibit.svg:
        return Media(_data_url("image/svg+xml", exhibit.svg.encode()), sound)
    return Media(_data_url("image/png", _png(exhibit.picture)), sound)


def _png(pixels: np.ndarray) -> bytes:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
