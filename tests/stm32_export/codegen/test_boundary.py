"""Float and uint8 around an int8 core, and several outputs, in the types of the file itself."""

import re
import subprocess

import numpy as np
import pytest

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.firmware.host import run_on_host
from stm32_export.firmware.toolchain import cross_compiler
from tests.stm32_export.codegen.builder import NONE, Builder
from tests.stm32_export.codegen.oracle import (
    DISTINCT_CORES,
    check_own_types,
    needs_emulator,
    noise,
    reference_outputs,
)
from tests.stm32_export.codegen.random_models import converted


@pytest.mark.parametrize("seed", range(6))
def test_random_converted_models_match_on_the_host(seed, tmp_path):
    check_own_types(converted(seed), tmp_path)


@needs_emulator
@pytest.mark.parametrize(("seed", "core"), list(enumerate(DISTINCT_CORES, 102)))
def test_random_converted_models_match_on_every_core(seed, core, tmp_path):
    check_own_types(converted(seed), tmp_path, core, compiler=("zig", "gcc")[seed % 2])


@pytest.mark.parametrize(
    "build",
    [
        {},
        {"sanitize": False, "compiler": "cc", "optimization": "-O2", "flags": ["-ffast-math"]},
        pytest.param({"core": "m4", "compiler": "gcc", "flags": ["-ffast-math"]}, marks=needs_emulator),
    ],
)
def test_floats_round_alike_at_and_beside_every_half_step(build, tmp_path):
    halves = np.arange(-300.5, 301, dtype=np.float32) * np.float32(0.0437)
    inputs = np.stack([np.nextafter(halves, -np.inf), halves, np.nextafter(halves, np.inf)])
    b = Builder((1, len(halves)), dtype="float32")
    x = b.convert(b.input, "int8", 0.0437, 19)
    check_own_types(b.finish(x, b.convert(x, "float32")), tmp_path, inputs=inputs, **build)


def test_a_float_beyond_any_integer_saturates(tmp_path):
    """TFLite Micro's conversion is undefined for these, so it is given ordinary values that are too large."""
    b = Builder((1, 24), dtype="float32")
    tflite, ordinary = b.finish(b.convert(b.input, "int8")), np.linspace(-5, 5, 19)
    wild, tame = ([*ends, *ordinary] for ends in ([np.inf, 3e38, -np.inf, -3e38, np.nan], [9, 9, -9, -9, -9]))
    results = reference_outputs(tflite, np.array([tame], np.float32))
    check_own_types(tflite, tmp_path, inputs=np.array([wild], np.float32), expected=results)


def test_uint8_on_another_grid_than_the_core_is_requantized(tmp_path):
    b = Builder((1, 256), scale=1 / 255, zero_point=0, dtype="uint8")
    x = b.convert(b.input, "int8", 0.005, -90)
    check_own_types(b.finish(x, b.convert(x, "uint8", 0.003, 11)), tmp_path)


def test_a_float_input_and_output_may_be_rearranged_outside_the_core(tmp_path):
    b = Builder((1, 3, 6, 5), dtype="float32")
    y = b.conv(b.convert(b.transpose(b.input, [0, 2, 3, 1]), "int8"), 4, activation=NONE)
    check_own_types(b.finish(b.transpose(b.convert(y, "float32"), [0, 3, 1, 2])), tmp_path)


def test_an_output_may_be_the_input_or_be_read_again(tmp_path):
    b = Builder((1, 12, 12, 4))
    x = b.conv(b.input, 4)
    y = b.combine("ADD", x, b.conv(b.depthwise(x), 4, activation=NONE))
    check_own_types(b.finish(y, b.reshape(b.input, (1, 576)), x, y), tmp_path)


def wrapped_in(dtype):
    b = Builder((1, 8, 8, 4), zero_point=125 if dtype == "uint8" else -3, dtype=dtype)
    if dtype == "int8":
        return b.finish(b.conv(b.input, 4))
    return b.finish(b.convert(b.conv(b.convert(b.input, "int8"), 4), dtype))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_the_conversions_take_no_ram_and_no_layer(dtype):
    outer, core = footprint(wrapped_in(dtype)), footprint(wrapped_in("int8"))
    assert (outer.arena_bytes, outer.instructions) == (core.arena_bytes, core.instructions)


def test_the_int8_calls_reach_the_core_of_a_float_model(tmp_path):
    inputs = noise(wrapped_in("int8"))
    compile_model(wrapped_in("float32"), tmp_path)
    expected = [row for (row,) in reference_outputs(wrapped_in("int8"), inputs)]
    np.testing.assert_array_equal(run_on_host(tmp_path, inputs, compiler="cc", optimization="-O0"), expected)


@needs_emulator
@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
def test_only_a_float_model_has_floating_point(dtype, tmp_path):
    compile_model(wrapped_in(dtype), tmp_path)
    subprocess.run([*cross_compiler("gcc", "m4"), "-O0", "-S", "model.c"], cwd=tmp_path, check=True)
    calls = re.findall(r"__aeabi_(?:[fd][a-z2]+|u?[il]2[fd])\b", (tmp_path / "model.s").read_text())
    assert bool(calls) == (dtype == "float32")
    assert "__aeabi_dmul" not in calls
