"""Stored photos as the board's camera would deliver them."""

import io
from dataclasses import replace

import numpy as np

from pipeline.data.entry import printable
from pipeline.data.listing import Listing, read_files
from pipeline.inputs.image.camera import through_camera
from pipeline.inputs.image.files import decode
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import crop_of


def sensed_photos(listing: Listing, names: list[str], camera: Camera) -> np.ndarray:
    """The model's input for each of the named photos, by way of a frame of the sensor's size and format."""
    assert camera.sensor
    wanted = set(names)
    seen = {}
    chosen = replace(listing, entries=[entry for entry in listing.entries if printable(entry.name) in wanted])
    for entry, content in read_files(chosen):
        assert isinstance(content, bytes)  # `data` read it, and `read_files` refuses a file that has changed
        photo = decode(
            io.BytesIO(content), crop_of(camera.sensor.size, camera.crop).size, "rgb", camera.crop
        ).pixels
        seen[printable(entry.name)] = through_camera(photo, camera)
    return np.stack([seen[name] for name in names])
