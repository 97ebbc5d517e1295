"""Compares compiled models with TFLite Micro."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from stm32_export.c_text import write_from_template
from stm32_export.codegen.compiler import compile_model
from stm32_export.codegen.reader import read_graph
from stm32_export.cores import CORES
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.host import run_on_host

DISTINCT_CORES = [core for core in CORES if core != "m85"]
"""An M85 runs the M55's code, on the same emulated machine."""

needs_emulator = pytest.mark.skipif(
    not (shutil.which("qemu-system-arm") and shutil.which("arm-none-eabi-gcc")),
    reason="needs QEMU and Arm GCC",
)


def noise(tflite, count=6):
    """Random inputs in the model's own type, then the two that drive sums furthest."""
    source, rng = read_graph(tflite).input, np.random.default_rng(0)
    if source.dtype == "float32":
        low, high, random = -1e4, 1e4, rng.normal(0, 3, (count, source.size))
    else:
        low, high = np.iinfo(source.dtype).min, np.iinfo(source.dtype).max
        random = rng.integers(low, high + 1, (count, source.size))
    return np.vstack([random, np.full(source.size, low), np.full(source.size, high)]).astype(source.dtype)


def reference_outputs(tflite, inputs=None):
    """For each input, the list of TFLite Micro's outputs."""
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    graph, interpreter = read_graph(tflite), runtime.Interpreter.from_bytes(tflite, arena_size=1 << 24)
    results = []
    for values in noise(tflite) if inputs is None else inputs:
        interpreter.set_input(values.reshape(graph.input.shape), 0)
        interpreter.invoke()
        results.append([interpreter.get_output(index).ravel().copy() for index in range(len(graph.outputs))])
    return results


def tflite_micro_outputs(tflite, inputs):
    """The first output, a flat row for each input."""
    return np.array([outputs[0] for outputs in reference_outputs(tflite, inputs)])


def prepared(tflite, folder, inputs):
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


def check_with_helium(tflite, folder, inputs=None):
    return check_in_emulator(tflite, folder, "m55", inputs=inputs)


everywhere = pytest.mark.parametrize(
    "check",
    [
        check_on_host,
        *(pytest.param(check, marks=needs_emulator) for check in (check_in_emulator, check_with_helium)),
    ],
)


def check_own_types(tflite, folder, core=None, inputs=None, expected=None, stream_steps=None, **build):
    """Every output, through model_write_input and model_read_output: on a core, or else on the host.

    `expected` is needed only where TFLite Micro cannot run this file on these inputs.
    A model with state is reset after every `stream_steps`, where TFLite Micro is started afresh.
    """
    inputs = noise(tflite) if inputs is None else inputs
    stream_steps = stream_steps or len(inputs)
    streams = (inputs[start : start + stream_steps] for start in range(0, len(inputs), stream_steps))
    results = expected or [row for stream in streams for row in reference_outputs(tflite, stream)]
    for output in zip(*results, strict=True):
        assert len(np.unique(output)) > 8, "saturated outputs would prove little"
    padded = [[np.pad(values.view(np.int8), (0, -values.nbytes % 16)) for values in row] for row in results]
    if not compile_model(tflite, folder).state_bytes:
        stream_steps = 0
    for file in ("own_types.h", "own_types.c"):
        write_from_template(
            Path(__file__).parent, folder / file, outputs=len(results[0]), stream_steps=stream_steps
        )
    flags = [*build.get("flags", ()), f"-I{folder}"]  # a harness copies only the files named own_types
    raw, build = inputs.view(np.int8), build | {"name": "own_types", "flags": flags}
    if core:
        outputs = emulate(folder, raw, core, trap_unaligned=True, **build).outputs
    else:
        outputs = run_on_host(folder, raw, **{"optimization": "-O0", "sanitize": True} | build)
    np.testing.assert_array_equal(outputs, [np.concatenate(row) for row in padded])
