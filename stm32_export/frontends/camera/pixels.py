"""A camera's pixel formats, in NumPy."""

import numpy as np

# Full-range BT.601, as in JPEG, with 16 fractional bits.
_TO_YUV = np.array([[19595, 38470, 7471], [-11059, -21709, 32768], [32768, -27439, -5329]], np.int32)
_FROM_UV = np.array([[0, 91881], [-22554, -46802], [116130, 0]], np.int32)
_HALF = 1 << 15


def encode(rgb: np.ndarray, layout: str) -> np.ndarray:
    """A sensor's bytes for uint8 RGB pixels. The last axis has a pixel's, or in YUV422 a pair's."""
    if layout in ("rgb888", "bgr888"):
        return rgb if layout == "rgb888" else rgb[..., ::-1]
    if layout in ("rgb565_le", "rgb565_be"):
        red, green, blue = np.moveaxis(rgb, -1, 0)
        high, low = red & 0xF8 | green >> 5, green >> 2 << 5 | blue >> 3
        return np.stack([low, high] if layout == "rgb565_le" else [high, low], axis=-1)
    luma = _luma(rgb)
    if layout == "gray8":
        return luma
    uv = rgb @ _TO_YUV[1:].T
    shared = (uv[..., 0::2, :] + uv[..., 1::2, :] + 2 * _HALF >> 17) + 128  # by two pixels
    chroma = shared.clip(0, 255).astype(np.uint8).reshape(luma.shape)
    pixels = np.concatenate([luma, chroma] if layout == "yuyv" else [chroma, luma], axis=-1)
    return pixels.reshape(*luma.shape[:-2], -1, 4)


def decode(frame: np.ndarray, layout: str, channels: int) -> np.ndarray:
    """The uint8 pixels that model_camera.c reads in those bytes, for a model of 1 or 3 channels."""
    if layout == "gray8":
        return frame.repeat(channels, axis=-1)
    if layout in ("yuyv", "uyvy"):
        pixels = frame.reshape(*frame.shape[:-2], -1, 2)
        luma, chroma = np.split(pixels if layout == "yuyv" else pixels[..., ::-1], 2, axis=-1)
        if channels == 1:
            return luma
        uv = chroma.reshape(*luma.shape[:-2], -1, 2).repeat(2, axis=-2).astype(np.int32) - 128
        return (luma + (uv @ _FROM_UV.T + _HALF >> 16)).clip(0, 255).astype(np.uint8)
    if layout in ("rgb888", "bgr888"):
        rgb = frame if layout == "rgb888" else frame[..., ::-1]
    else:
        high, low = np.moveaxis(frame if layout == "rgb565_be" else frame[..., ::-1], -1, 0)
        red, green, blue = high & 0xF8, high << 5 | low >> 5 << 2, low << 3
        rgb = np.stack([red | red >> 5, green | green >> 6, blue | blue >> 5], axis=-1)
    return rgb if channels == 3 else _luma(rgb)


def _luma(rgb: np.ndarray) -> np.ndarray:
    return (rgb @ _TO_YUV[:1].T + _HALF >> 16).astype(np.uint8)
