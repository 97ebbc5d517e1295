"""Layers whose weights take at most 16 values: half the flash, and the same bytes."""

import pytest

from stm32_export.codegen.compiler import footprint
from stm32_export.codegen.weights import Form, Pairing
from tests.stm32_export.codegen.builder import NONE, Builder
from tests.stm32_export.codegen.four_bits import CLUSTERS, GRID, FourBits
from tests.stm32_export.codegen.oracle import (
    DISTINCT_CORES,
    check_in_emulator,
    check_on_host,
    everywhere,
    needs_emulator,
)
from tests.stm32_export.codegen.random_chains import fused
from tests.stm32_export.codegen.random_models import activation, pick, window


def packed_layers(seed):
    """Each kernel that has weights, with a grid and with a table, at odd and even depths."""
    b = FourBits((1, 720), seed)

    def image(*shapes):
        return b.reshape(b.input, (1, *pick(b, *shapes)))

    def conv():
        x = image((6, 5, 24), (2, 3, 120), (4, 9, 20))
        return b.conv(x, pick(b, 13, 16), **window(b, x))

    def depthwise():
        return b.depthwise(image((4, 5, 36)), size=pick(b, (3, 3), (5, 5)), activation=activation(b))

    def dense():
        rows = pick(b, 1, 1, 16)
        return b.dense(b.reshape(b.input, (rows, 720 // rows)), pick(b, 7, 12), activation(b))

    layers = [
        conv,
        lambda: b.conv(image((12, 20, 3), (12, 12, 5)), 11, activation=activation(b)),
        dense,
        lambda: b.dense(b.reshape(b.mean(image((4, 4, 45)), [1, 2]), (1, 45)), 10),
        depthwise,
        lambda: b.conv(image((6, 5, 24)), 6, groups=2),
    ]
    b.rng.shuffle(layers)
    tflite = b.finish(b.expose([layer() for layer in layers for _ in range(2)]))
    assert {layer.weight_bits for layer in footprint(tflite).layers} == {0, 4}
    return tflite


@pytest.mark.parametrize("seed", range(3))
def test_packed_layers_match_on_the_host(seed, tmp_path):
    check_on_host(packed_layers(seed), tmp_path)


@needs_emulator
@pytest.mark.parametrize("core", DISTINCT_CORES)
def test_packed_layers_match_on_every_core(core, tmp_path):
    seed = 10 + DISTINCT_CORES.index(core)
    check_in_emulator(packed_layers(seed), tmp_path, core, ("gcc", "zig")[seed // 2 % 2])


@everywhere
def test_packed_layers_match_when_they_take_turns(check, tmp_path):
    check(fused(6, FourBits), tmp_path)


@needs_emulator
@pytest.mark.parametrize(("depth", "form"), [(508, Form.GRID), (512, Form.TABLE)])
def test_the_largest_sums_on_the_grid_do_not_overflow(depth, form, tmp_path):
    """A mask leaves 20 bits for a sum, and 512 products of -8 and -128 need one more."""
    b = Builder((1, 1, 3, depth), zero_point=0)
    weights = b.rng.choice(GRID, (8, depth))
    weights[0] = -8
    assert Pairing.of(weights).form is form
    settings = {"gain": [2e-4] + [5e-3] * 7, "bias": [0] * 8, "activation": NONE}
    x = b.conv(b.input, 8, (1, 1), weights=weights[:, None, None], **settings)
    check_in_emulator(b.finish(x), tmp_path)


def one_layer(values):
    b = Builder((1, 12, 12, 32))
    return footprint(b.finish(b.conv(b.input, 32, weights=b.rng.choice(values, (32, 3, 3, 32)))))


@pytest.mark.parametrize(("values", "more_ram", "more_time"), [(GRID * 8, 0, 1.06), (CLUSTERS, 1024, 1.22)])
def test_sixteen_values_take_half_the_flash_of_seventeen(values, more_ram, more_time):
    packed, plain = one_layer(values), one_layer([*range(-8, 9)])
    assert (packed.layers[0].weight_bits, plain.layers[0].weight_bits) == (4, 8)
    assert plain.layers[0].weight_bytes - packed.layers[0].weight_bytes == 32 * 9 * 32 // 2 - len(values)
    assert packed.arena_bytes == plain.arena_bytes + more_ram
    assert packed.cycles < more_time * plain.cycles


def test_a_layer_of_zeros_is_sized_for_when_it_is_trained():
    assert one_layer([0]).layers[0].weight_bits == 8
