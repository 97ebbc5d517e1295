"""With Helium the camera gives the host's bytes, which test_camera.py holds against training's."""

import numpy as np
import pytest

from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.host import run_on_host
from tests.stm32_export.codegen.oracle import needs_emulator
from tests.stm32_export.firmware.toy import write_toy
from tests.stm32_export.frontends.test_camera import FORMATS, LABELS, SIZE, write_camera

# To the harness, the input is a format, a width, a height and pixels. The output is the model's input.
HEADER = """#include "model.h"
#define FRAMES_INPUT_BYTES 40000
#define FRAMES_OUTPUT_BYTES MODEL_INPUT_BYTES
#define FRAMES_ARENA_BYTES (FRAMES_INPUT_BYTES + FRAMES_OUTPUT_BYTES)
int8_t *frames_input(void *arena);
void frames_run(void *arena);
const int8_t *frames_output(const void *arena);
"""
SOURCE = """#include "frames.h"
#include "model.c"
#include "model_camera.c"
int8_t *frames_input(void *arena) { return arena; }
const int8_t *frames_output(const void *arena) { return (const int8_t *)arena + FRAMES_INPUT_BYTES; }
void frames_run(void *arena)
{
    const uint8_t *given = arena;
    const model_frame frame = {given + 3, given[1], given[2], (model_format)given[0], 0};
    model_load_frame((int8_t *)arena + FRAMES_INPUT_BYTES, &frame);
}
"""


@needs_emulator
@pytest.mark.parametrize(
    ("color", "mode", "compiler", "optimization"),
    [("rgb", "pad", "gcc", "-O2"), ("gray", "crop", "zig", "-Os")],
)
def test_every_format_and_proportion_gives_the_hosts_bytes(color, mode, compiler, optimization, tmp_path):
    write_camera(LABELS, mode, color, write_toy(tmp_path, size=SIZE, channels=1 if color == "gray" else 3))
    (tmp_path / "frames.h").write_text(HEADER)
    (tmp_path / "frames.c").write_text(SOURCE)
    sizes = [(130, 97), (58, 31), (40, 24), (6, 7), (254, 2), (2, 1)]
    frames = np.random.default_rng(0).integers(0, 256, (len(FORMATS) * len(sizes), 40000), np.uint8)
    frames[:, :3] = [(layout, *size) for layout in range(len(FORMATS)) for size in sizes]
    build = {"name": "frames", "flags": [f"-I{tmp_path}"]}
    run = emulate(tmp_path, frames.view(np.int8), "m55", compiler, optimization, trap_unaligned=True, **build)
    assert len(np.unique(run.outputs)) > 200
    np.testing.assert_array_equal(run.outputs, run_on_host(tmp_path, frames.view(np.int8), **build))
