"""Compares compiled models with TFLite Micro."""

import shutil

import numpy as np
import pytest

from benchmarks.inference import tflite_micro_outputs
from stm32_export.codegen.compiler import compile_model
from stm32_export.codegen.lowering import lower
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.host import run_on_host

needs_emulator = pytest.mark.skipif(
    not (shutil.which("qemu-system-arm") and shutil.which("arm-none-eabi-gcc")),
    reason="needs QEMU and Arm GCC",
)


def noise(tflite, count=6):
    """Random inputs, then the two that drive sums furthest."""
    size = lower(tflite).input.size
    random = np.random.default_rng(0).integers(-128, 128, (count, size))
    return np.vstack([random, np.full(size, -128), np.full(size, 127)]).astype(np.int8)


def prepared(tflite, folder, inputs):
    pytest.importorskip("tflite_micro")
    inputs = noise(tflite) if inputs is None else inputs
    expected = tflite_micro_outputs(tflite, inputs)
    assert len(np.unique(expected)) > 8, "saturated outputs would prove little"
    compile_model(tflite, folder)
    return inputs, expected


def check_on_host(tflite, folder, inputs=None):
    inputs, expected = prepared(tflite, folder, inputs)
    np.testing.assert_array_equal(run_on_host(folder, inputs, optimization="-O0", sanitize=True), expected)


def check_in_emulator(tflite, folder, core="m4", compiler="gcc", optimization="-O2", inputs=None, flags=()):
    inputs, expected = prepared(tflite, folder, inputs)
    run = emulate(folder, inputs, core, compiler, optimization, trap_unaligned=True, flags=flags)
    np.testing.assert_array_equal(run.outputs, expected)
    return run
