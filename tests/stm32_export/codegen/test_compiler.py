"""The generated library as an application meets it, and the footprint against the emulator."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.host import run_on_host
from tests.stm32_export.codegen.builder import NONE, RELU, Builder
from tests.stm32_export.codegen.four_bits import FourBits
from tests.stm32_export.codegen.oracle import (
    check_in_emulator,
    check_on_host,
    needs_emulator,
    noise,
    tflite_micro_outputs,
)


def classifier(channels=3, softmax=True, builder=Builder):
    """One of each block that image models are made of."""
    b = builder((1, 28, 28, channels))
    x = b.pool(b.conv(b.input, 16), "MAX")
    x = b.combine("ADD", x, b.conv(b.conv(x, 16), 16, activation=NONE), RELU)
    x = b.conv(x, 32, stride=(2, 2), activation=NONE)
    x = b.combine("ADD", x, b.conv(b.depthwise(b.conv(x, 64, (1, 1))), 32, (1, 1), activation=NONE))
    x = b.dense(b.mean(b.conv(b.depthwise(x, stride=(2, 2)), 64, (1, 1)), [1, 2]), 10)
    return b.finish(b.unary("SOFTMAX", x) if softmax else x)


@needs_emulator
def test_logits_of_real_images_match(tmp_path):
    images = np.load(Path(__file__).parents[3] / "datasets" / "fashion_mnist.npz")["x_test"][::40]
    inputs = (images.astype(int) - 128).astype(np.int8)
    check_in_emulator(classifier(channels=1, softmax=False), tmp_path, inputs=inputs)


@needs_emulator
@pytest.mark.parametrize(("compiler", "builder"), [("gcc", Builder), ("zig", Builder), ("gcc", FourBits)])
@pytest.mark.parametrize(("core", "tolerance"), [("m4", 0.06), ("m0plus", 0.15)])
def test_the_footprint_is_close_and_its_sizes_err_high(core, tolerance, compiler, builder, tmp_path):
    tflite = classifier(builder=builder)
    compile_model(tflite, tmp_path)
    estimate, run = footprint(tflite, core), emulate(tmp_path, noise(tflite)[:1], core, compiler, cycles=True)
    assert estimate.arena_bytes == run.arena_bytes
    assert estimate.instructions == pytest.approx(run.instructions, rel=tolerance)
    assert run.flash_bytes <= estimate.flash_bytes <= 1.2 * run.flash_bytes
    assert run.stack_bytes <= estimate.stack_bytes
    assert estimate.cycles == pytest.approx(run.modelled_cycles or 1.5 * run.instructions, rel=tolerance)
    if core == "m4" and builder is Builder:
        assert run.instructions < 1.15 * estimate.macs, "CMSIS-NN takes over 2"


@needs_emulator
@pytest.mark.parametrize(("size", "most"), [(5, 2.0), (7, 1.6)])
def test_a_large_depthwise_filter_takes_few_instructions_a_multiplication(size, most, tmp_path):
    b = Builder((1, 22, 22, 16))
    tflite = b.finish(b.depthwise(b.input, size=(size, size)))
    run = check_in_emulator(tflite, tmp_path)
    assert run.instructions < most * 22 * 22 * 16 * size * size
    assert footprint(tflite).instructions == pytest.approx(run.instructions, rel=0.1)


@needs_emulator
@pytest.mark.parametrize("order", [1, -1], ids=["k by 1", "1 by k"])
def test_convolutions_over_time_are_fast_and_hold_one_tensor(order, tmp_path):
    b = Builder((1, *(240, 1)[::order], 6))
    x = b.conv(b.input, 32, (3, 1)[::order])
    for taps, stride, count in ((9, 1, 32), (5, 2, 48)):
        size, strides = (taps, 1)[::order], (stride, 1)[::order]
        y = b.conv(b.conv(x, count, size, strides), count, size, activation=NONE)
        x = b.combine("ADD", y, b.conv(x, count, (1, 1), strides, activation=NONE) if stride > 1 else x, RELU)
    tflite = b.finish(x)
    run = check_in_emulator(tflite, tmp_path)
    assert run.instructions < footprint(tflite).macs
    assert run.arena_bytes < 1.5 * 240 * 32


@pytest.mark.parametrize(("size", "conv_bytes", "depthwise_bytes"), [(8, 8, 11), (32, 16, 23)])
def test_a_layer_of_few_pixels_keeps_less_beside_its_weights(size, conv_bytes, depthwise_bytes):
    b = Builder((1, size, size, 16))
    conv, depthwise = footprint(b.finish(b.depthwise(b.conv(b.input, 96, (1, 1))))).layers
    assert (conv.weight_bytes, depthwise.weight_bytes) == (96 * (16 + conv_bytes), 96 * (9 + depthwise_bytes))


@needs_emulator
def test_the_profile_reports_each_layer_as_estimated(tmp_path):
    tflite = classifier()
    layers = compile_model(tflite, tmp_path).layers
    run = emulate(tmp_path, noise(tflite)[:1], "m4", "gcc", by_layer=True)
    assert [layer.instructions for layer in layers] == pytest.approx(run.layer_instructions, rel=0.3)


def test_layers_count_their_multiplications():
    b = Builder((1, 10, 8, 3))
    x = b.depthwise(b.conv(b.input, 4, stride=(2, 2)))
    layers = footprint(b.finish(b.dense(b.reshape(x, (1, 80)), 7))).layers
    assert [(layer.operator, layer.output_shape, layer.macs) for layer in layers] == [
        ("CONV_2D", (1, 5, 4, 4), 5 * 4 * 4 * 27),
        ("DEPTHWISE_CONV_2D", (1, 5, 4, 4), 5 * 4 * 4 * 9),
        ("FULLY_CONNECTED", (1, 7), 80 * 7),
    ]


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_two_models_link_into_one_cpp_program(tmp_path):
    pytest.importorskip("tflite_micro")
    expected = []
    for seed, name in enumerate(["conv", "Second_2"]):
        b = Builder((1, 4, 5, 3), seed, scale=0.125)
        tflite = b.finish(b.conv(b.input, 2, activation=NONE))
        compile_model(tflite, tmp_path, name)
        expected += tflite_micro_outputs(tflite, np.arange(60, dtype=np.int8)[None])[0].tolist()
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "conv.h"
        #include "Second_2.h"
        static_assert(CONV_INPUT_HEIGHT == 4 && CONV_INPUT_WIDTH == 5 && CONV_INPUT_CHANNELS == 3, "");
        static_assert(CONV_INPUT_SCALE == 0.125f && 1 - CONV_INPUT_ZERO_POINT == 4, "");
        alignas(16) static char one[CONV_ARENA_BYTES], two[SECOND_2_ARENA_BYTES];
        int main() {
            for (int i = 0; i < CONV_INPUT_BYTES; i++) conv_input(one)[i] = Second_2_input(two)[i] = i;
            conv_run(one);
            Second_2_run(two);
            for (int i = 0; i < CONV_OUTPUT_BYTES; i++) std::printf("%d ", conv_output(one)[i]);
            for (int i = 0; i < SECOND_2_OUTPUT_BYTES; i++) std::printf("%d ", Second_2_output(two)[i]);
        }
    """)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run(["cc", "-std=c99", *strict, "-c", "conv.c", "Second_2.c"], cwd=tmp_path, check=True)
    subprocess.run(
        ["c++", *strict, "main.cpp", "conv.o", "Second_2.o", "-o", "both"], cwd=tmp_path, check=True
    )
    assert list(map(int, subprocess.check_output(tmp_path / "both").split())) == expected


def test_tensor_names_stay_text(tmp_path):
    b = Builder((1, 40))
    x = b.input
    for name in ["a*/b", "what??/", 'l\'été "x"\n#error\\', "/*", "{{ name }}", b"\xff\x00"]:
        x = b.unary("QUANTIZE", x)
        b.graph.tensors[x.index].name = name
    check_on_host(b.finish(x), tmp_path)


def test_a_model_that_only_reshapes_returns_its_input(tmp_path):
    b = Builder((1, 2, 3, 1))
    compile_model(b.finish(b.reshape(b.input, (1, 6))), tmp_path)
    values = np.arange(6, dtype=np.int8)[None]
    np.testing.assert_array_equal(run_on_host(tmp_path, values, sanitize=True), values)


def test_another_process_writes_the_same_files_without_tensorflow(tmp_path):
    (tmp_path / "in.tflite").write_bytes(classifier())
    compile_model(classifier(), tmp_path / "here")
    script = (
        "import sys; from pathlib import Path; from stm32_export.codegen.compiler import compile_model; "
        "folder = Path(sys.argv[1]); compile_model((folder / 'in.tflite').read_bytes(), folder / 'there'); "
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    here, there = (
        {f.name: f.read_bytes() for f in (tmp_path / side).iterdir()} for side in ("here", "there")
    )
    assert here == there
    assert sorted(here) == ["model.c", "model.h", "model_kernels.h", "model_weights.h"]
