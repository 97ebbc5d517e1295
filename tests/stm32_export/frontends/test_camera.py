"""The camera code against the resize that training uses, and Pillow's colours."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from pipeline.inputs.image.camera import frame_of as frame_from
from pipeline.inputs.image.camera import through_camera
from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.linking import Linker
from stm32_export.firmware.toolchain import call
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import WHOLE, resize
from stm32_export.frontends.camera.sensor import Sensor
from tests.stm32_export.firmware.toy import COMPILERS, write_toy

SIZE = (24, 40)
LABELS = ['12" pizza', "l'été2 a*/b \\", "what??/<b>%s{{x}}"]
FORMATS = ["RGB565_LE", "RGB565_BE", "RGB888", "BGR888", "YUYV", "UYVY", "GRAY8"]

# Reads a frame into a block of exactly its size; writes the input, then the answer.
# It fails unless rows that come 1, 2, 3 and more at a time, each lot in a block of its own, give that input.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model_camera.h"
static char arena[MODEL_ARENA_BYTES];
static int rows_agree(const model_frame *frame, size_t bytes, int status)
{
    static int8_t input[MODEL_INPUT_BYTES];
    model_rows rows;
    memset(&rows, 0x5A, sizeof rows);
    if (model_begin_rows(&rows, input, frame) != status) return 0;
    for (int y = 0, count = 1; status == 0 && y < frame->height; y += count++) {
        const size_t stride = rows.resizing.stride, start = y * stride;
        if (count > frame->height - y) count = frame->height - y;
        const size_t size = start + count * stride > bytes ? bytes - start : count * stride;
        void *lot = memcpy(malloc(size), (const char *)frame->pixels + start, size);
        if (model_load_rows(&rows, lot, count) != frame->height - y - count) return 0;
        free(lot);
    }
    return model_load_rows(&rows, input, 1) == -1 && !memcmp(input, model_input(arena), sizeof input);
}
int main(int count, char **words)
{
    size_t bytes = atoi(words[count - 1]);
    void *pixels = malloc(bytes);
    model_frame frame = {pixels, atoi(words[1]), atoi(words[2]), atoi(words[3]), atoi(words[4])};
    if (fread(pixels, 1, bytes, stdin) != bytes) return 1;
    if (!rows_agree(&frame, bytes, model_load_frame(model_input(arena), &frame))) return 2;
    fwrite(model_input(arena), 1, MODEL_INPUT_BYTES, stdout);
    model_answer answer = model_classify(arena, &frame);
    printf("%d|%d|%s|%s", answer.index, answer.percent, answer.label, model_label(answer.index));
    free(pixels);
    return 0;
}
"""


def write_camera(labels, mode, color, folder, crop=WHOLE):
    Camera(
        (*SIZE, 1 if color == "gray" else 3), mode, crop=crop, answer=ClassAnswer(tuple(labels), 0, False, 8)
    ).write(b"", folder)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    programs = {}

    def run(data, width, height, layout, stride=0, mode="crop", color="rgb", crop=WHOLE):
        channels = 1 if color == "gray" else 3
        if (mode, color, crop) not in programs:
            folder = write_toy(tmp_path_factory.mktemp("camera"), size=SIZE, channels=channels)
            write_camera(LABELS, mode, color, folder, crop)
            (folder / "driver.c").write_text(DRIVER)
            sanitize = bool(shutil.which("cc"))
            programs[mode, color, crop] = build_for_host(list(folder.glob("*.c")), folder, "zig", sanitize)
        numbers = width, height, [*FORMATS, "unknown"].index(layout), stride, len(data)
        command = [programs[mode, color, crop], *map(str, numbers)]
        output = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
        pixels = np.frombuffer(output, np.int8, SIZE[0] * SIZE[1] * channels).astype(int) + 128
        return pixels.reshape(*SIZE, channels), output[pixels.size :].decode().split("|")

    return run


def frame_of(layout, height, width):
    """Random bytes in this format, and the picture that Pillow sees in them."""
    rng = np.random.default_rng(height * width)
    depth = {"GRAY8": 1, "RGB888": 3, "BGR888": 3}.get(layout, 2)
    data = rng.integers(0, 256, (height, width, depth), np.uint8)
    if layout in ("YUYV", "UYVY"):
        # Chroma this mild stays inside RGB's range, as a real scene's does.
        luma, chroma = data[..., 0] // 2 + 64, data[..., 1] // 4 + 96
        planes = [luma, chroma[:, 0::2].repeat(2, 1), chroma[:, 1::2].repeat(2, 1)]
        picture = Image.merge("YCbCr", [Image.fromarray(plane) for plane in planes])
        return np.dstack([luma, chroma] if layout == "YUYV" else [chroma, luma]), picture
    raw = {"RGB888": "RGB", "BGR888": "BGR", "GRAY8": "L"}.get(layout, "BGR;16")
    picture = Image.frombytes("L" if raw == "L" else "RGB", (width, height), data.tobytes(), "raw", raw)
    return data[..., ::-1] if layout == "RGB565_BE" else data, picture


def as_in_training(picture, mode="crop", color="rgb"):
    pixels = np.asarray(picture.convert("RGB").convert("L" if color == "gray" else "RGB"))
    return resize(np.atleast_3d(pixels), SIZE, mode).astype(int)


@pytest.mark.parametrize("color", ["rgb", "gray"])
@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_is_within_one_level_of_training(camera, layout, color):
    # 58 wide is cropped from an odd column, which splits a pair of YUV422 pixels.
    for height, width in [(31, 58), SIZE]:
        data, picture = frame_of(layout, height, width)
        pixels, _ = camera(data.tobytes(), width, height, layout, color=color)
        assert np.abs(pixels - as_in_training(picture, color=color)).max() <= 1


@pytest.mark.parametrize("mode", ["crop", "pad", "stretch"])
@pytest.mark.parametrize("shape", [(240, 320), (97, 31), (25, 41), (7, 9), (1, 1), (1, 500), (500, 1)])
def test_resizing_gives_the_bytes_of_training(camera, mode, shape):
    data, picture = frame_of("RGB888", *shape)
    pixels, _ = camera(data.tobytes(), shape[1], shape[0], "RGB888", mode=mode)
    assert (pixels == as_in_training(picture, mode)).all()


@pytest.mark.parametrize("mode", ["crop", "pad"])
def test_only_the_part_that_input_crop_names_is_read(camera, mode):
    crop = (0.25, 0.1, 0.6, 0.9)
    for (height, width), box in [
        ((240, 320), (80, 24, 192, 216)),
        ((7, 9), (2, 1, 5, 6)),
        ((1, 1), (0, 0, 1, 1)),
    ]:
        data, picture = frame_of("RGB888", height, width)
        pixels, _ = camera(data.tobytes(), width, height, "RGB888", mode=mode, crop=crop)
        assert (pixels == as_in_training(picture.crop(box), mode)).all()

    front_end, part = (
        Camera((*SIZE, 3), mode, Sensor((240, 320), "rgb888"), crop),
        frame_of("RGB888", 192, 112),
    )
    pixels, _ = camera(frame_from(part[0], front_end).tobytes(), 320, 240, "RGB888", mode=mode, crop=crop)
    assert (pixels == through_camera(part[0], front_end)).all()
    if mode == "pad":
        assert (pixels == as_in_training(part[1], mode)).all()


@pytest.mark.parametrize("color", ["rgb", "gray"])
@pytest.mark.parametrize("layout", FORMATS)
def test_white_is_255(camera, layout, color):
    pair = {"YUYV": b"\xff\x80", "UYVY": b"\x80\xff"}.get(layout, b"\xff\xff")
    assert (camera(pair * 6, 2, 2, layout, color=color)[0] == 255).all()


@pytest.mark.parametrize(("mode", "color"), [("crop", "rgb"), ("crop", "gray"), ("pad", "rgb")])
@pytest.mark.parametrize("layout", FORMATS)
def test_a_photo_scored_through_the_camera_has_the_bytes_of_the_c(camera, layout, mode, color):
    photo = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    front_end = Camera((*SIZE, 1 if color == "gray" else 3), mode, Sensor((31, 58), layout.lower()))
    pixels, _ = camera(frame_from(photo, front_end).tobytes(), 58, 31, layout, mode=mode, color=color)
    assert (pixels == through_camera(photo, front_end)).all()


@pytest.mark.parametrize("layout", FORMATS[:-1])
def test_a_photo_keeps_its_framing_and_colours_through_a_camera_of_other_proportions(layout):
    y, x = np.mgrid[:200, :150]
    photo = np.dstack([y, x, 250 - y]).astype(np.uint8)
    seen = through_camera(photo, Camera((30, 30, 3), "crop", Sensor((120, 160), layout.lower())))
    assert np.abs(seen.astype(int) - resize(photo, (30, 30), "crop")).max() <= (7 if "565" in layout else 2)


def test_a_colour_beyond_rgb_clips_and_does_not_wrap(camera):
    assert camera(bytes([250, 255, 250, 0]), 2, 1, "YUYV")[0][0, 0].tolist() == [71, 255, 255]
    assert camera(bytes([5, 0, 5, 255]), 2, 1, "YUYV")[0][0, 0].tolist() == [183, 0, 0]


def test_the_largest_white_frame_does_not_overflow(camera):
    assert (camera(b"\xff" * 4096**2, 4096, 4096, "GRAY8", mode="stretch")[0] == 255).all()


def test_the_gap_between_rows_is_skipped(camera):
    data, picture = frame_of("RGB888", 30, 50)
    padded = np.pad(data.reshape(30, 150), [(0, 0), (0, 7)]).tobytes()[:-7]
    assert (camera(padded, 50, 30, "RGB888", stride=157)[0] == as_in_training(picture)).all()


@pytest.mark.parametrize(
    ("pixel", "index", "percent"), [((255, 0, 0), 0, 100), ((9, 128, 128), 1, 50), ((1, 2, 64), 2, 25)]
)
def test_the_answer_has_the_class_its_exact_name_and_its_confidence(camera, pixel, index, percent):
    _, answer = camera(bytes(pixel), 1, 1, "RGB888")
    assert answer == [str(index), str(percent), LABELS[index], LABELS[index]]


@pytest.mark.parametrize(
    "frame",
    [
        (0, 2, "GRAY8"),
        (2, -1, "GRAY8"),
        (4097, 1, "GRAY8"),
        (3, 1, "YUYV"),
        (2, 2, "unknown"),
        (2, 2, "RGB888", 5),
    ],
)
def test_a_frame_that_cannot_be_is_refused_unread(camera, frame):
    pixels, answer = camera(b"\0", *frame)
    assert answer == ["-1", "0", "", ""]
    assert (pixels == 128).all()


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("mode", "color"), [("crop", "rgb"), ("pad", "gray"), ("stretch", "gray")])
def test_it_compiles_for_a_chip_without_a_warning(tmp_path, compiler, mode, color):
    write_camera(LABELS, mode, color, tmp_path)
    write_toy(tmp_path, channels=1 if color == "gray" else 3)
    camera = Camera(SIZE, mode, answer=ClassAnswer(tuple(LABELS), 0, False, 8))
    linker = Linker(tmp_path, "model", "m0plus", compiler, tmp_path, "-O2", ["-Wpedantic"], camera)
    assert LABELS[1].encode() in (tmp_path / linker.objects[1]).read_bytes()


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_the_header_gives_c_linkage_to_cpp(tmp_path):
    write_camera(LABELS, "crop", "rgb", write_toy(tmp_path))
    (tmp_path / "main.cc").write_text(
        '#include "model_camera.h"\nint main() { return *model_label(0) != 49; }'
    )
    call(["cc", "-Wall", "-Werror", "main.cc", "model.c", "model_camera.c", "-o", "main"], tmp_path)
    assert subprocess.run([tmp_path / "main"]).returncode == 0
