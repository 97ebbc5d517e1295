"""Every output byte is TFLite Micro's: on the host under the sanitizers, and on each emulated core."""

from itertools import product

import numpy as np
import pytest

from stm32_export.codegen.lowering import lower
from tests.stm32_export.codegen.builder import NONE, RELU, RELU6, VALID, Builder, options
from tests.stm32_export.codegen.oracle import (
    DISTINCT_CORES,
    check_in_emulator,
    check_on_host,
    everywhere,
    needs_emulator,
)
from tests.stm32_export.codegen.random_chains import fused, large_depthwise
from tests.stm32_export.codegen.random_models import chain, fan

BUILDS = [
    (core, compiler, optimization)
    for core in ("m0plus", "m4", "m7", "m33")
    for compiler in ("gcc", "zig")
    for optimization in ("-O2", "-O0")
] + [("m55", "gcc", "-O2")]


@pytest.mark.parametrize("seed", range(4))
def test_random_layers_match_on_the_host(seed, tmp_path):
    check_on_host(fan(seed), tmp_path)


@pytest.mark.parametrize("seed", range(8))
def test_random_chains_match_on_the_host(seed, tmp_path):
    check_on_host(chain(seed), tmp_path)


@pytest.mark.parametrize("seed", range(6))
def test_random_fused_chains_match_on_the_host(seed, tmp_path):
    check_on_host(fused(seed), tmp_path)


@needs_emulator
@pytest.mark.parametrize("core", DISTINCT_CORES)
def test_random_fused_chains_match_on_every_core(core, tmp_path):
    seed = 100 + DISTINCT_CORES.index(core)
    check_in_emulator(fused(seed), tmp_path, core, ("gcc", "zig")[seed % 2])


@needs_emulator
@pytest.mark.parametrize("build", BUILDS, ids="".join)
def test_random_layers_match_without_a_warning_on_every_core(build, tmp_path):
    check_in_emulator(fan(100 + BUILDS.index(build)), tmp_path, *build)


@needs_emulator
def test_clang_makes_no_unaligned_load_of_a_transpose_with_helium(tmp_path):
    check_in_emulator(fan(301), tmp_path, "m55", "zig")


@needs_emulator
@pytest.mark.parametrize(
    ("core", "seed"), [*product(["m4"], range(100, 106)), *product(["m55"], range(106, 110))]
)
def test_random_chains_match_with_the_tuned_kernels(core, seed, tmp_path):
    check_in_emulator(chain(seed), tmp_path, core, ("gcc", "zig")[seed % 2])


@needs_emulator
@pytest.mark.parametrize(("compiler", "optimization"), [("gcc", "-Os"), ("zig", "-O2")])
def test_a_frame_pointer_leaves_enough_registers(compiler, optimization, tmp_path):
    check_in_emulator(fan(200), tmp_path, "m4", compiler, optimization, flags=["-fno-omit-frame-pointer"])


@needs_emulator
def test_gcc_keeps_a_layer_that_interleaves_single_bytes(tmp_path):
    """GCC 12 rewrites this loop, finds no store in it, and drops the call unless it is told not to."""
    b = Builder((1, 21, 24, 1))
    x = b.concatenate([b.input, b.pool(b.input, "MAX", stride=(1, 1), padding=0)], 3)
    check_in_emulator(b.finish(b.combine("ADD", x, x)), tmp_path)


def dead_channels(b):
    """As training leaves them: a tiny scale and a huge bias, so one level, or two with a step between."""
    x = b.reshape(b.input, (1, 10, 12, 8))
    gain = np.array([2.0**-25, 2.0**-27, 2.0**-31, 2.0**-36, 2.0**-25, 2.0**-24, 1e-3, 1e-3])
    bias = [20.5 * 2**25, -(2**30), 2**30, 2**30, -10.5 * 2**25, 64.5 * 2**24, 0, 0]
    return [
        b.conv(x, 8, (1, 1), gain=gain, bias=bias, activation=NONE),
        b.conv(x, 8, gain=gain, bias=bias),
        b.depthwise(x, gain=gain, bias=bias, activation=NONE),
        b.dense(b.input, 8, gain=gain, bias=bias),
    ]


def constant_channels(b):
    """Dead channels of one level each, in layers small enough for the short form of a channel."""
    x = b.reshape(b.input, (1, 8, 10, 12))
    dead = {"gain": [2.0**-25, 2.0**-27, 2.0**-36] + [1e-2] * 9, "bias": [2**29, -(2**30), 2**30] + [0] * 9}
    layers = []
    for activation in (NONE, RELU):
        layers += [
            b.conv(
                x, 12, (1, 1), weights=b.rng.integers(-30, 30, (12, 1, 1, 12)), activation=activation, **dead
            ),
            b.depthwise(x, weights=b.rng.integers(-30, 30, (1, 3, 3, 12)), activation=activation, **dead),
        ]
    assert all(kernel.fields["shortened"] for kernel in lower(b.finish(b.expose(layers))).kernels[:4])
    return layers


def large_filters(b):
    """Depthwise layers whose rows have several blocks, one block, and less than a filter."""
    shapes = [(4, 40, 6), (12, 10, 8), (4, 3, 80), (120, 1, 8), (1, 96, 10)]
    layers = [large_depthwise(b, b.reshape(b.input, (1, *shape))) for shape in shapes]
    x = b.reshape(b.input, (1, 6, 32, 5))
    return [
        *layers,
        b.depthwise(x, size=(2, 13)),
        b.depthwise(x, size=(3, 5), stride=(1, 2), dilation=(2, 3)),
    ]


def large_scales(b):
    x, gain = b.reshape(b.input, (1, 10, 24, 4)), np.array([0.3, 0.7, 1.0, 2.5])
    small = {"bias": [3, -3, 0, 1], "weights": b.rng.integers(-1, 2, (4, 1, 1, 4))}
    return [
        b.conv(x, 4, (1, 1), gain=gain, activation=NONE, **small),
        b.conv(x, 4, (1, 1), gain=np.minimum(gain, 0.6), activation=RELU, **small),
        b.conv(x, 4, (1, 1), gain=[0.25, 0.125, 0.25, 0.375], activation=NONE, **small),  # many exact halves
        b.depthwise(x, gain=[0.3, 0.7, 2.5, 9], bias=[0] * 4, weights=b.rng.integers(-1, 2, (1, 3, 3, 4))),
        b.depthwise(x, size=(2, 4), gain=gain, bias=[0] * 4, weights=b.rng.integers(-1, 2, (1, 2, 4, 4))),
        b.depthwise(
            x,
            gain=np.full(4, 0.25),
            activation=NONE,
            bias=[0] * 4,
            weights=b.rng.integers(-1, 2, (1, 3, 3, 4)),
        ),
    ]


def extreme_weights(b):
    """Sums beyond 24 bits, and -128, which the converter avoids and the format allows."""
    deep = b.reshape(b.input, (1, 2, 3, 160))
    return [
        b.conv(deep, 5, weights=b.rng.choice([120, 127], (5, 3, 3, 160)), gain=[4e-6], activation=NONE),
        b.conv(b.reshape(b.input, (1, 16, 20, 3)), 4, weights=b.rng.choice([-128, 127], (4, 3, 3, 3))),
        b.dense(b.input, 6, weights=b.rng.choice([-128, -100], (6, 960)), gain=[5e-6]),
        b.depthwise(deep, weights=b.rng.choice([-128, 127], (1, 3, 3, 160))),
    ]


def wide_rows(b):
    """Offsets beyond the 4095 that a load or a store can hold."""
    x = b.conv(b.reshape(b.input, (1, 6, 40, 4)), 120, (1, 1))
    many = b.conv(b.reshape(b.input, (1, 3, 40, 8)), 2050, (1, 1), stride=(3, 14))
    large = [b.depthwise(y, size=(2, 5)) for y in (x, many)]
    return [b.depthwise(x, activation=RELU6), b.depthwise(x, stride=(2, 2)), b.depthwise(many), many, *large]


def small_shapes(b):
    image = b.reshape(b.input, (1, 16, 20, 3))
    pixel = b.mean(b.reshape(b.input, (1, 6, 8, 20)), [1, 2], keep=True)
    return [
        b.depthwise(image, size=(1, 1), activation=NONE),
        b.combine("MUL", image, b.constant((3,), 0.01)),
        b.conv(image, 5, (16, 20), padding=VALID),
        b.conv(image, 6, (11, 11), stride=(4, 4)),
        b.conv(pixel, 7, (1, 1)),
        b.depthwise(pixel),
        b.concatenate(
            [pixel, b.tensor(pixel.shape, pixel.scale, pixel.zero_point, np.arange(20, dtype=np.int8))], 1
        ),
        b.unary("SOFTMAX", b.reshape(b.input, (4, 240), 0.02)),
        b.unary("SOFTMAX", b.reshape(b.input, (480, 2), 1.5)),
    ]


@everywhere
@pytest.mark.parametrize(
    "layers",
    [dead_channels, constant_channels, large_filters, large_scales, extreme_weights, wide_rows, small_shapes],
)
def test_corner_cases_match(layers, check, tmp_path):
    b = Builder((1, 960))
    check(b.finish(b.expose(layers(b))), tmp_path)


def test_scales_are_multiplied_in_the_same_precision(tmp_path):
    """With sums this large, a multiplier's last bits move each step between levels by a few inputs."""
    b, gain = Builder((1, 16, 16, 1), scale=0.0437), 2.0**-20 / 1.3
    near_steps = {
        "weights": 1,
        "bias": np.arange(100.5, 88, -1) / gain * (-1) ** np.arange(13),
        "activation": NONE,
    }
    layers = []
    for gains in ([gain], np.full(13, gain)) * 3:
        layers += [
            b.dense(b.input, 13, gain=gains, **near_steps),
            b.conv(b.input, 13, (1, 1), gain=gains, **near_steps),
            b.depthwise(b.input, 13, size=(1, 1), gain=gains, **near_steps),
        ]
    check_on_host(b.finish(b.expose(layers)), tmp_path, np.arange(-128, 128, dtype=np.int8)[None])


@pytest.mark.parametrize("kind", ["ADD", "MUL"])
def test_every_pair_of_bytes_combines_alike(kind, tmp_path):
    b, values = Builder((256, 256)), np.arange(-128, 128, dtype=np.int8)
    others = [b.tensor((256, 256), scale, 7, np.repeat(values, 256)) for scale in (0.05, 0.0131, 0.217)]
    tflite = b.finish(b.expose([b.combine(kind, b.input, other) for other in others]))
    check_on_host(tflite, tmp_path, np.tile(values, 256)[None])


@pytest.mark.parametrize("kind", ["ADD", "SUB"])
def test_every_pair_of_bytes_combines_alike_with_no_table(kind, tmp_path):
    b, values = Builder((8, 256)), np.arange(-128, 128, dtype=np.int8)
    others = [
        b.tensor((8, 256), scale, 7, np.tile(values, 8)) for scale in (0.05, 0.0131, 0.217, 0.05 / 2**16)
    ]
    tflite = b.finish(b.expose([b.combine(kind, b.input, other) for other in others]))
    assert not any("terms" in kernel.fields for kernel in lower(tflite).kernels)
    check_on_host(tflite, tmp_path, np.repeat(values, 256).reshape(32, -1))


@pytest.mark.parametrize("scales", [1, 2])
def test_a_dense_layer_multiplies_its_scales_in_the_precision_that_tflite_micro_does(scales, tmp_path):
    # Multiplied in float32 they give exactly a half, and odd negative inputs would round the other way.
    model = Builder((1, 1), scale=1 + 2**-12, zero_point=0)
    weights = model.tensor((2, 1), [1 + 2**-12] * scales, data=np.ones((2, 1), np.int8))
    output = model.tensor((1, 2), 2 + 2**-10)
    model.operator("FULLY_CONNECTED", [model.input, weights, None], output, options("FullyConnected"))
    check_on_host(model.finish(output), tmp_path, np.arange(-128, 128, dtype=np.int8)[:, None])
