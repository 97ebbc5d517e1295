"""The corners of single operators that random models seldom reach."""

import numpy as np
import pytest

from stm32_export.codegen.compiler import footprint
from stm32_export.codegen.lowering import lower
from stm32_export.codegen.operators.table import RULES
from stm32_export.codegen.reader import read_graph
from tests.stm32_export.codegen.builder import Builder, options
from tests.stm32_export.codegen.oracle import check_on_host, check_own_types, noise, reference_outputs
from tests.stm32_export.codegen.random_models import fan
from tests.stm32_export.codegen.random_streams import delay_lines, lstm_model, svdf_model


def test_the_random_models_hold_every_operator_that_tflite_micro_has():
    held = {operator.kind for seed in range(100, 108) for operator in read_graph(fan(seed)).operators}
    streams = [make(0) for make in (delay_lines, lstm_model, svdf_model)]
    held |= {operator.kind for tflite in streams for operator in read_graph(tflite).operators}
    assert set(RULES) - held == {"TILE"}


@pytest.mark.parametrize("times", [(1, 2, 1, 3), (1, 1, 1, 4), (2, 1, 3, 1)])
def test_tiling_repeats_as_numpy_does(times, tmp_path):
    b = Builder((1, 5, 6, 1 if times[3] == 4 else 4))
    tflite = b.finish(
        b.operator("TILE", [b.input, b.integers(times)], b.like(b.input, np.multiply(b.input.shape, times)))
    )
    expected = [[np.tile(values.reshape(b.input.shape), times).ravel()] for values in noise(tflite)]
    check_own_types(tflite, tmp_path, expected=expected)


def test_every_pair_of_bytes_subtracts_and_rectifies_alike(tmp_path):
    b, values = Builder((256, 256)), np.arange(-128, 128, dtype=np.int8)
    others = [b.tensor((256, 256), scale, 7, np.repeat(values, 256)) for scale in (0.05, 0.0131, 0.217)]
    rows = b.tensor((256, 1), 0.11, -20, values)
    layers = [b.combine("SUB", *pair) for y in (*others, rows) for pair in ((b.input, y), (y, b.input))]
    layers.append(b.operator("PRELU", [b.input, others[1]], b.result((256, 256), 0.06)))
    check_on_host(b.finish(b.expose(layers)), tmp_path, np.tile(values, 256)[None])


@pytest.mark.parametrize(("corners", "centres"), [(False, False), (True, False), (False, True)])
def test_resizing_picks_the_same_pixels_for_any_ratio(corners, centres):
    for before in (1, 7, 26, 41):
        b = Builder((1, 1, before, 1))
        tflite = b.finish(*(b.resize(b.input, (1, after), corners, centres) for after in range(1, 100)))
        (expected,) = reference_outputs(tflite, np.arange(before, dtype=np.int8)[None])
        for kernel, columns in zip(lower(tflite).kernels, expected, strict=True):
            np.testing.assert_array_equal(kernel.fields["columns"], columns)


def test_five_axes_and_batches_are_rearranged(tmp_path):
    b = Builder((2, 3, 4, 5, 6))
    images = b.reshape(b.input, (3, 6, 5, 8))
    layers = [
        b.transpose(b.input, [4, 2, 0, 3, 1]),
        b.slice(b.input, [1, 0, 1, 2, 0], [1, 2, -1, 2, 4]),
        b.resize(images, (9, 4)),
        b.mean(images, [0, 2], kind="REDUCE_MAX"),
    ]
    check_on_host(b.finish(b.expose(layers)), tmp_path)


def test_a_slice_with_an_ellipsis_and_a_new_axis_is_the_one_without():
    """TFLite Micro knows neither mask, so the comparison is with the same slice spelt out."""
    b = Builder((1, 4, 5, 6))
    settings = options("StridedSlice", ellipsisMask=1, newAxisMask=2)
    bounds = [b.integers(bound) for bound in ([0, 0, 1], [0, 0, 5], [1, 1, 2])]
    short = b.operator("STRIDED_SLICE", [b.input, *bounds], b.like(b.input, (1, 4, 5, 1, 2)), settings)
    first, second = lower(b.finish(short, b.index(b.input, *np.s_[:, :, :, 1:5:2]))).kernels
    assert first.fields == second.fields


def test_what_leaves_the_bytes_in_place_costs_nothing():
    b = Builder((1, 1, 30, 8))
    x = b.expand(b.squeeze(b.transpose(b.input, [0, 2, 1, 3]), 2), -1)
    assert footprint(b.finish(b.slice(x, [0] * 4, [-1] * 4))).layers == ()


def test_a_crop_and_an_enlargement_overwrite_their_inputs():
    b = Builder((1, 48, 48, 16))
    x = b.resize(b.index(b.input, *np.s_[:, 12:36, 12:36, :]), (48, 48))
    assert footprint(b.finish(x)).arena_bytes < 1.6 * b.input.size
