"""Photos as the camera of `target.camera` would deliver them."""

import numpy as np

from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.pixels import decode, encode
from stm32_export.frontends.camera.resizing import crop_of, cropped, resize


def frame_of(photo: np.ndarray, camera: Camera) -> np.ndarray:
    """The sensor's bytes for a uint8 HxWxC photo of any size, or for a batch of them.

    `input.crop` has been cut out of the photo already.
    """
    assert camera.sensor
    if photo.ndim == 4:  # one at a time, since resizing a frame takes many times its bytes
        return np.stack([frame_of(one, camera) for one in photo])
    # It fills just the part that is read, or a photo of other proportions would be cropped twice.
    pixels = resize(photo, camera.window, "stretch" if camera.resize == "stretch" else "crop")
    (height, width) = camera.sensor.size
    part = crop_of(camera.sensor.size, camera.crop).centred(camera.window)
    margins = (part.top, height - part.top - part.height), (part.left, width - part.left - part.width), (0, 0)
    pixels = np.pad(pixels, margins, "edge")
    return encode(pixels.repeat(3 // photo.shape[-1], axis=-1), camera.sensor.format)


def through_camera(photo: np.ndarray, camera: Camera) -> np.ndarray:
    """The uint8 pixels that model_load_frame makes of `frame_of` that photo."""
    assert camera.sensor
    pixels = decode(frame_of(photo, camera), camera.sensor.format, camera.shape[2])
    return resize(cropped(pixels, camera.crop), camera.shape[:2], camera.resize)
