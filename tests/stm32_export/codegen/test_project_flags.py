"""The C as people's own projects build it: their flags, and the compilers that their tools bring."""

import numpy as np
import pytest

from stm32_export.firmware.emulator import emulate
from tests.stm32_export.codegen.builder import NONE, Builder
from tests.stm32_export.codegen.four_bits import CLUSTERS
from tests.stm32_export.codegen.oracle import check_in_emulator, needs_emulator, prepared

pytestmark = needs_emulator

HOOKS = """
#define HOOK __attribute__((no_instrument_function, used))
const uintptr_t __stack_chk_guard __attribute__((used)) = 0x5EEDBA5E;
HOOK void __stack_chk_fail(void) { __builtin_trap(); }
/* As any function may, they change the registers of arguments. */
#define CHANGE __asm__ volatile("movs r0, #1\\n movs r1, #1\\n movs r2, #1" : : : "r0", "r1", "r2", "cc")
HOOK void __cyg_profile_func_enter(void *a, void *b) { (void)a; (void)b; CHANGE; }
HOOK void __cyg_profile_func_exit(void *a, void *b) { (void)a; (void)b; CHANGE; }
"""

PROJECTS = {
    "cubeide-debug": ("m4", "gcc", "-O0", "-std=gnu11 -g3 -fstack-usage -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
    "cubemx-makefile": ("m7", "gcc", "-Og", "-mfpu=fpv5-d16 -mfloat-abi=hard"),
    "platformio": ("m4", "gcc", "-Os", "-std=gnu11 -funsigned-char -fno-builtin"),
    "fastest": ("m33", "gcc", "-O3", "-funroll-loops -mpure-code"),
    "zephyr-canaries": ("m4", "gcc", "-Os", "-fstack-protector-all -fno-common -Wshadow -Wdouble-promotion"),
    "debug-canaries": ("m4", "gcc", "-O0", "-fstack-protector-all"),
    "m0plus-canaries": ("m0plus", "gcc", "-Os", "-fstack-protector-all"),
    "clang-canaries": ("m4", "zig", "-Os", "-Xclang -stack-protector -Xclang 3"),
    "traced": ("m4", "gcc", "-O2", "-finstrument-functions"),
    "m0plus-traced": ("m0plus", "gcc", "-Os", "-finstrument-functions"),
    "n6-debug": ("m55", "gcc", "-O0", "-mcmse -fstack-protector-all"),
    "n6-integer-only": ("m55", "gcc", "-Os", "-mcpu=cortex-m55+nomve.fp+nofp -mfloat-abi=softfp -mpure-code"),
    "n6-without-helium": ("m55", "gcc", "-O3", "-mfloat-abi=soft"),
    "clang-traced": ("m4", "zig", "-O2", "-finstrument-functions"),
}


@pytest.fixture(scope="module")
def every_routine():
    b = Builder((1, 14, 9, 4))
    x = b.depthwise(b.depthwise(b.conv(b.input, 32, (1, 1))), size=(5, 5), stride=(2, 2))
    x = b.conv(x, 8, (1, 1), weights=b.rng.choice(CLUSTERS, (8, 1, 1, 32)), activation=NONE)
    return b.finish(b.dense(b.reshape(x, (1, x.size)), 10))


@pytest.mark.parametrize("project", PROJECTS)
def test_a_projects_flags_give_the_same_bytes(project, every_routine, tmp_path):
    *build, flags = PROJECTS[project]
    inputs, expected = prepared(every_routine, tmp_path, None)
    with (tmp_path / "model.c").open("a") as source:
        source.write(HOOKS)
    run = emulate(tmp_path, inputs, *build, flags=flags.split(), timeout=60)
    np.testing.assert_array_equal(run.outputs, expected)


@pytest.mark.parametrize("core", ["m4", "m0plus"])
def test_a_compiler_that_trusts_a_routine_to_change_only_what_it_lists(core, every_routine, tmp_path):
    """GCC 7 does so with a naked function, and later versions with one that is not naked."""
    inputs, expected = prepared(every_routine, tmp_path, None)
    kernels = tmp_path / "model_kernels.h"
    assert "naked, " in kernels.read_text()
    kernels.write_text(kernels.read_text().replace("naked, ", ""))
    run = emulate(tmp_path, inputs, core, "gcc", flags=["-fipa-ra"], timeout=60)
    np.testing.assert_array_equal(run.outputs, expected)


def test_the_last_filters_of_a_small_dense_layer_stay_inside_their_array(tmp_path):
    b = Builder((1, 64))
    check_in_emulator(b.finish(b.expose([b.dense(b.input, n) for n in (2, 3, 4)])), tmp_path, "m0plus")
