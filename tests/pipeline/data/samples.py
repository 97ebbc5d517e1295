"""Small images and datasets for tests."""

import io
import zlib
from tempfile import TemporaryFile

import numpy as np
from PIL import Image

from pipeline.inputs.image.spooling import PhotoSpool
from pipeline.inputs.storing import store
from pipeline.tasks.listing import scan


def noise(key, size=(6, 8)):
    """RGB pixels that depend only on `key`."""
    return np.random.default_rng(zlib.crc32(ascii(key).encode())).integers(0, 256, (*size, 3), np.uint8)


def encode(pixels, kind="PNG", **options):
    stream = io.BytesIO()
    (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(stream, kind, **options)
    return stream.getvalue()


def write(root, files):
    """`files` maps names to content, or lists names that each get a picture of their own."""
    for name in files:
        content = files[name] if isinstance(files, dict) else encode(noise(name))
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def class_folders(prefix="", **counts):
    return [f"{prefix}{label}/{number}.png" for label, count in counts.items() for number in range(count)]


def listed(path):
    return {entry.name: (entry.label, entry.split) for entry in scan(path).entries}


def store_photos(dataset, framing, out, data):
    with TemporaryFile() as scratch:
        return store(dataset, PhotoSpool(scratch, framing, framing.size), data, 0, out)
