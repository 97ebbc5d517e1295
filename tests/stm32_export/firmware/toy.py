"""A model written by hand, with the C API of a compiled one, so that its figures are known."""

import shutil

import numpy as np
import pytest

needs_qemu = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="QEMU is not installed")
needs_gcc = pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="Arm GCC is not installed")
COMPILERS = ["zig", pytest.param("gcc", marks=needs_gcc)]

WEIGHTS = bytes([1, 1, 1, 0x5E, 0x11, 0x7E, 0x57])  # as SOURCE has them

HEADER = """
#include <stdint.h>
#define MODEL_INPUT_HEIGHT {height}
#define MODEL_INPUT_WIDTH {width}
#define MODEL_INPUT_CHANNELS {channels}
#define MODEL_INPUT_BYTES ({height} * {width} * {channels})
#define MODEL_OUTPUT_BYTES 3
#define MODEL_ARENA_BYTES (MODEL_INPUT_BYTES + 3)
int8_t *model_input(void *arena);
void model_run(void *arena);
const int8_t *model_output(const void *arena);
void model_layer_done(int index);
"""

SOURCE = """
#include "model.h"
const int8_t weights[{weight_bytes}] = {{1, 1, 1, 0x5E, 0x11, 0x7E, 0x57}};
int8_t *model_input(void *arena) {{ return arena; }}
const int8_t *model_output(const void *arena) {{ return (const int8_t *)arena + MODEL_INPUT_BYTES; }}
{run}
"""

# Each channel's score is its largest value, times a weight.
BRIGHTEST = """
void model_run(void *arena)
{
    int8_t *bytes = arena;
    for (int channel = 0; channel < 3; channel++) {
        int8_t best = -128;
        for (int i = channel; i < MODEL_INPUT_BYTES; i += 3) best = bytes[i] > best ? bytes[i] : best;
        bytes[MODEL_INPUT_BYTES + channel] = best * ((const volatile int8_t *)weights)[channel];
    }
}
"""


def write_toy(folder, run=BRIGHTEST, size=(2, 3), weight_bytes=8, channels=3):
    folder.mkdir(exist_ok=True)
    (folder / "model.h").write_text(HEADER.format(height=size[0], width=size[1], channels=channels))
    (folder / "model.c").write_text(SOURCE.format(run=run, weight_bytes=weight_bytes))
    return folder


def noise(count=2, size=(2, 3)):
    return np.random.default_rng(0).integers(-128, 128, (count, *size, 3), dtype=np.int8)
