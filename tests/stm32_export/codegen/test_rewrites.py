import numpy as np

from stm32_export.codegen.compiler import footprint
from tests.stm32_export.codegen.builder import NONE, VALID, Builder
from tests.stm32_export.codegen.oracle import check_on_host


def reading(b, shape, channels):
    """Weights that are zero but for these input channels."""
    return b.rng.integers(-127, 128, shape) * np.isin(np.arange(shape[-1]), channels)


def widths(tflite):
    return [layer.output_shape[-1] for layer in footprint(tflite).layers]


def test_padding_before_a_convolution_costs_nothing():
    padded, same = Builder((1, 48, 48, 16)), Builder((1, 48, 48, 16))
    x = padded.pad(padded.input, [(0, 0), (1, 1), (1, 1), (0, 0)])
    first = footprint(padded.finish(padded.conv(x, 16, padding=VALID)))
    second = footprint(same.finish(same.conv(same.input, 16)))
    assert (len(first.layers), first.arena_bytes) == (1, second.arena_bytes)


def test_negative_weight_scales_match_and_cost_nothing(tmp_path):
    def model(signs):
        b = Builder((1, 8, 8, 4))
        layers = [
            b.conv(b.input, 4, gain=signs / 400, activation=NONE),
            b.conv(b.input, 4, gain=signs[1:2] / 400, bias=False),
            b.depthwise(b.input, gain=signs / 256, activation=NONE),
            b.dense(b.input, 4, gain=signs / 128),
        ]
        return b.finish(b.expose(layers))

    mixed = model(np.array([1, -1, -1, 1]))
    check_on_host(mixed, tmp_path)
    assert footprint(mixed).instructions == footprint(model(np.ones(4))).instructions


def test_a_negative_scale_may_meet_a_weight_that_has_no_opposite(tmp_path):
    b, gain = Builder((1, 8, 8, 4)), np.array([1, -1, -1, 1]) / 700
    weighting = {"gain": gain, "activation": NONE, "weights": [-128, 40, 127, -7]}
    layers = [b.conv(b.input, 4, **weighting), b.dense(b.input, 4, **weighting)]
    layers.append(b.depthwise(b.input, **weighting | {"weights": [5, -128, 90, -128]}))
    check_on_host(b.finish(b.expose(layers)), tmp_path)


def test_unread_channels_are_dropped_all_the_way_back(tmp_path):
    b = Builder((1, 6, 6, 3))
    weights = b.rng.integers(-127, 128, (16, 1, 1, 16))
    weights[:4, ..., 5:] = 0  # the four filters that will be left read five channels
    x = b.conv(b.depthwise(b.conv(b.input, 16)), 16, (1, 1), weights=weights, activation=NONE)
    x = b.reshape(b.pool(x, "MAX"), (9, 16))
    tflite = b.finish(b.dense(x, 10, weights=reading(b, (10, 16), [0, 1, 2, 3])))
    assert widths(tflite) == [8, 8, 4, 4, 10]
    check_on_host(tflite, tmp_path)


def test_unread_channels_are_dropped_through_resizing_and_a_maximum(tmp_path):
    b = Builder((1, 4, 5, 3))
    x = b.mean(b.resize(b.conv(b.input, 16), (7, 9)), [1], kind="REDUCE_MAX")
    tflite = b.finish(b.dense(x, 10, weights=reading(b, (10, 16), [1, 6, 7, 12])))
    assert widths(tflite) == [4, 4, 4, 10]
    check_on_host(tflite, tmp_path)


def test_channels_that_another_layer_reads_stay():
    b = Builder((1, 6, 6, 3))
    x = b.conv(b.input, 16)
    assert (
        widths(b.finish(b.combine("ADD", x, b.conv(x, 16, weights=reading(b, (16, 3, 3, 16), [1])))))
        == [16] * 3
    )


def test_channels_that_a_mean_mixes_stay():
    b = Builder((1, 8, 8, 3))
    x = b.mean(b.conv(b.input, 8), [3])
    assert widths(b.finish(b.dense(x, 2, weights=reading(b, (2, 8), [1])))) == [8, 8, 2]


def test_a_layer_that_starts_at_zero_is_sized_as_it_will_be_when_trained():
    b = Builder((1, 6, 6, 3))
    assert widths(b.finish(b.conv(b.conv(b.input, 16), 4, weights=0))) == [16, 4]
