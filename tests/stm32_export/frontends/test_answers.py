"""Whether an answer is sure, in NumPy and in the C."""

import hashlib
import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.firmware.host import build_for_host
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.pixels import decode, encode
from stm32_export.frontends.camera.resizing import resize
from stm32_export.frontends.camera.structure import structure
from stm32_export.tflite import as_input
from tests.stm32_export.firmware.toy import write_toy

LIMIT = 12
GIVEN_SCORES = """
void model_run(void *arena)
{
    for (int i = 0; i < 3; i++) ((int8_t *)arena)[MODEL_INPUT_BYTES + i] = scores[i];
}
"""
DRIVER = r"""
#include <stdio.h>
#include "model_camera.h"
static char arena[MODEL_ARENA_BYTES];
int8_t scores[3];
int main(void)
{
    puts(MODEL_ID);
    while (fread(scores, 3, 1, stdin) && fread(model_input(arena), MODEL_INPUT_BYTES, 1, stdin)) {
        const int structure = model_structure(model_input(arena));
        const model_answer answer = model_classify_input(arena);
        printf("%d %d %d %d\n", structure, answer.index, answer.percent, answer.sure);
    }
    return 0;
}
"""


def in_c(folder, answers, scores, inputs, *flags):
    """The identifier, and a row for each input: its structure, and the answer's members."""
    shape = inputs.shape[1:]
    write_toy(folder, "extern int8_t scores[3];" + GIVEN_SCORES, shape[:2], channels=shape[2])
    Camera(shape, "crop", answer=answers).write(b"a model", folder)
    (folder / "driver.c").write_text(DRIVER)
    program = build_for_host([*flags, *folder.glob("*.c")], folder, "zig", bool(shutil.which("cc")))
    data = np.hstack([scores, inputs.reshape(len(inputs), -1)]).tobytes()
    identifier, *rows = subprocess.check_output([program], input=data).decode().splitlines()
    return identifier, np.loadtxt(rows, int)


def blank_frames(shape):
    rng = np.random.default_rng(1)
    y, x = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j][..., None]
    flat = [np.full(shape, colour[: shape[2]]) for colour in ([0, 0, 0], [255, 255, 255], [200, 30, 90])]
    smooth = [*flat, flat[2] * (0.7 + 0.2 * x + 0.1 * y), flat[1] * np.exp(-(x**2 + y**2) / 1.5)]
    frames = [frame + rng.normal(0, noise, shape) for frame in smooth for noise in (0, 2, 6, 15)]
    return np.clip(np.round(frames), 0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def clothes():
    return np.load(Path(__file__).parents[3] / "datasets" / "fashion_mnist.npz")["x_train"][:500].reshape(
        -1, 28, 28, 1
    )


def test_sure_needs_the_threshold_and_over_four_times_the_confidence_in_none_of_these():
    scores = np.int8([[10, -128, -94], [9, -128, -100], [-128, 12, -93], [-90, -100, 60]])
    answer = ClassAnswer(("a", "b"), threshold=10, none_output=True).decide(scores)
    assert answer.indices.tolist() == [0, 0, 1, 0]
    assert answer.percents.tolist() == [54, 54, 55, 15]
    assert answer.sure.tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("shape", "answers"),
    [
        ((50, 67, 3), ClassAnswer(("a", "b"), -1, none_output=True, blank_limit=LIMIT)),
        ((83, 102, 3), ClassAnswer(("a", "b", "c"), 0, blank_limit=LIMIT)),
        ((28, 28, 1), ClassAnswer(("a", "b", "c"), 1, blank_limit=LIMIT)),
        ((4, 7, 3), ClassAnswer(("a", "b", "c"), 0)),
    ],
)
def test_the_c_and_numpy_give_the_same_integers(tmp_path, clothes, shape, answers):
    rng = np.random.default_rng(0)
    photos = np.concatenate([clothes[start : start + 20] for start in range(shape[2])], axis=-1)
    sharp = rng.integers(0, 2, (4, 9, 9, shape[2]), np.uint8) * 255
    sources = [photos, photos // 16, photos[:, 10:19] | 1, photos[:, :, 8:21] | 1, sharp, sharp[:, :1]]
    images = [*(resize(source, shape[:2], "pad") for source in sources), blank_frames(shape)]
    inputs = as_input(np.concatenate(images))
    scores = rng.choice(np.int8([-128, -96, -2, -1, 0, 1, 127]), (len(inputs), 3))
    identifier, rows = in_c(tmp_path, answers, scores, inputs)
    assert rows.tolist() == np.transpose([structure(inputs), *answers.decide(scores, inputs)]).tolist()
    assert set(rows[:, 3]) == {0, 1}
    assert identifier == hashlib.sha256(b"a model").hexdigest()[:16]


def test_macros_override_the_threshold_and_the_blank_limit(tmp_path):
    scores, black = np.int8([[50, 0, 0], [49, 0, 0]]), np.full((2, 8, 8, 1), -128, np.int8)
    flags = "-DMODEL_SURE_SCORE=50", "-DMODEL_BLANK_LIMIT=0"
    _, rows = in_c(tmp_path, ClassAnswer(("a", "b", "c"), 100, blank_limit=LIMIT), scores, black, *flags)
    assert rows[:, 3].tolist() == [1, 0]


@pytest.mark.parametrize("shape", [(96, 96, 3), (48, 64, 3), (28, 28, 1)])
@pytest.mark.parametrize("mode", ["crop", "pad"])
def test_no_colour_noise_gradient_or_padding_is_structure(shape, mode):
    frames = resize(blank_frames((120, 160, shape[2])), shape[:2], mode)
    assert structure(as_input(np.concatenate([frames, blank_frames(shape)]))).max() < LIMIT


@pytest.mark.parametrize("side", [96, 128])
def test_a_covered_lens_with_coarse_noise_has_no_structure(side):
    rng = np.random.default_rng(2)
    y, x = np.mgrid[-0.75:0.75:240j, -1:1:320j][..., None]
    finger = np.exp(-((x - 0.3) ** 2 + y**2) / 0.8) * [420, 110, 50]
    frames = []
    for light in (np.full((240, 320, 3), 30), finger):
        for noise in (0, 4, 8):
            grains = rng.normal(0, noise, (60, 80, 3)).repeat(4, 0).repeat(4, 1)
            frame, jpeg = (light + grains).clip(0, 255).astype(np.uint8), io.BytesIO()
            Image.fromarray(frame).save(jpeg, "JPEG", quality=50)
            frames += [np.array(Image.open(jpeg)), decode(encode(frame, "rgb565_le"), "rgb565_le", 3)]
    assert structure(as_input(resize(np.stack(frames), (side, side), "crop"))).max() < LIMIT


def test_dim_pale_and_small_things_have_structure(clothes):
    speck = np.full((1, 96, 96, 3), 200, np.uint8)
    speck[:, 40:46, 50:56] = 170
    assert structure(as_input(speck))[0] >= LIMIT
    for photos in (clothes, clothes // 5, clothes // 5 + 150):
        assert (structure(as_input(photos)) >= LIMIT).mean() >= 0.98
