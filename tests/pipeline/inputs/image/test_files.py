import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pipeline.data.entry import Unreadable
from pipeline.inputs.image import files
from pipeline.inputs.image.files import decode, load_image, peek
from stm32_export.errors import Error
from stm32_export.frontends.camera.resizing import resize
from tests.pipeline.data.samples import encode, noise

CLEAN = noise("clean")
SIZE = CLEAN.shape[:2]
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def decoded(content, color="rgb"):
    return decode(io.BytesIO(content), SIZE, color)


def png(height, width, depth, rows=b""):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def png_48_bit(levels):
    return png(*SIZE, 16, b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels))


@pytest.mark.parametrize(
    "content",
    [
        *(encode(CLEAN, kind) for kind in ("PNG", "BMP", "TIFF", "GIF", "PPM")),
        encode(CLEAN, "WEBP", lossless=True),
        encode(Image.fromarray(CLEAN).quantize(256)),
        encode(Image.fromarray(CLEAN).convert("RGBA")),
        encode(
            Image.frombytes("CMYK", SIZE[::-1], np.dstack([255 - CLEAN, 0 * CLEAN[..., 0]]).tobytes()), "TIFF"
        ),
        png_48_bit(CLEAN.astype(int) * 257),
    ],
    ids=["png", "bmp", "tiff", "gif", "ppm", "webp", "palette", "opaque alpha", "cmyk", "48-bit"],
)
def test_any_lossless_form_gives_the_clean_pixels_whatever_its_name(content, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(content)
    assert np.array_equal(load_image(tmp_path / "photo.jpg", SIZE, "rgb", "crop"), CLEAN)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_jpeg_keeps_its_colour(mode):
    content = encode(Image.new("RGB", (16, 16), (200, 60, 20)).convert(mode), "JPEG", quality=95)
    assert np.allclose(decoded(content).pixels, (200, 60, 20), atol=2)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied(orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode(STORED[orientation](CLEAN), kind, exif=exif, lossless=True)
    assert np.array_equal(decoded(content).pixels, CLEAN)
    assert peek(content) == (SIZE, True)


def test_a_large_sideways_jpeg_decoded_at_low_scale_is_close_to_the_full_decode():
    upright = np.asarray(Image.fromarray(CLEAN).resize((803, 601), Image.Resampling.BICUBIC))
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = decoded(encode(np.rot90(upright), "JPEG", exif=exif, quality=95)).pixels
    assert pixels.shape == (76, 101, 3)
    assert np.abs(resize(pixels, SIZE, "crop").astype(int) - resize(upright, SIZE, "crop")).mean() < 3


def test_what_is_transparent_shows_white_not_the_colour_hidden_under_it():
    rgba = np.array([[[9, 9, 9, 0], [0, 0, 0, 255], [0, 0, 0, 51]]], np.uint8)
    assert decoded(encode(rgba), "gray").pixels.ravel().tolist() == [255, 0, 204]
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    assert decoded(encode(palette, "GIF", transparency=0), "gray").pixels.ravel().tolist() == [255, 1]


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_gray_is_scaled_not_clipped(kind):
    image = decoded(encode(CLEAN[..., 0].astype(np.uint16) * 257, kind), "gray")
    assert np.array_equal(image.pixels, CLEAN[..., :1])
    assert not image.underfilled


def test_twelve_bits_in_a_sixteen_bit_file_are_noticed_but_a_dark_photo_is_not():
    assert decoded(encode(CLEAN[..., 0].astype(np.uint16) * 16)).underfilled
    assert decoded(png_48_bit(CLEAN.astype(int) * 16)).underfilled
    assert not decoded(encode(CLEAN // 16)).underfilled


def test_gray_is_the_luma_that_the_camera_code_computes():
    luma = (CLEAN.astype(int) @ [19595, 38470, 7471] + 32768) >> 16
    assert np.array_equal(decoded(encode(CLEAN), "gray").pixels[..., 0], luma)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"404 Not Found", "not a JPEG"),
        (b"<html>404</html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (encode(noise(0, (64, 64)), "JPEG")[:-500], "cut short"),
        (png(30_000, 30_000, 8), "250 megapixels"),
        (encode(np.zeros((2, 2), np.float32), "TIFF"), "floating-point"),
    ],
    ids=["empty", "text", "html", "lfs", "truncated", "huge", "float"],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(content, cause, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(Error, match=rf"bad\.jpg.*{cause}"):
        load_image(tmp_path / "bad.jpg", SIZE, "rgb", "crop")


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP"]), st.integers(0, 10_000), st.integers(0, 255))
def test_a_corrupted_byte_gives_an_image_or_a_reason(kind, position, value):
    content = bytearray(encode(CLEAN, kind))
    content[position % len(content)] = value
    try:
        assert decoded(bytes(content)).pixels.shape[2] == 3
    except Unreadable as error:
        assert str(error).startswith("it ")


def test_a_sideways_heic_is_turned_upright_once():
    file = Path(__file__).with_name("sideways.heic")  # red, green, blue and white quarters, orientation 6
    quarters = [[(220, 30, 30), (30, 220, 30)], [(30, 30, 220), (240, 240, 240)]]
    assert np.allclose(load_image(file, (2, 2), "rgb", "stretch"), quarters, atol=8)
    assert peek(file.read_bytes()) == ((64, 96), True)


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_strips_join_up_to_the_whole_image(mode, options, monkeypatch):
    image = Image.fromarray(np.dstack([noise(1, (7, 8)), noise(2, (7, 8))[..., 0]]))
    content = encode(image.convert("RGB").quantize(4) if mode == "P" else image.convert(mode), **options)
    whole = decode(io.BytesIO(content), SIZE, "rgb").pixels
    monkeypatch.setattr(files, "_STRIP_PIXELS", 24)
    assert np.array_equal(decode(io.BytesIO(content), SIZE, "rgb").pixels, whole)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_large_transparent_image_needs_under_nine_bytes_a_pixel(tmp_path):
    Image.new("RGBA", (5000, 4000), (9, 8, 7, 128)).save(tmp_path / "large.png", compress_level=1)
    code = """
import sys
from pipeline.inputs.image.files import load_image
def peak_kib():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak_kib()
load_image(sys.argv[1], (8, 8), "rgb", "crop")
print(peak_kib() - before)
"""
    grown = 1024 * int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "large.png"]))
    assert grown < 9 * 5000 * 4000
