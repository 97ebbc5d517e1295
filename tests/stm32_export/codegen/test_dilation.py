"""A dilated convolution, written as SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND."""

import numpy as np
import pytest

from stm32_export.codegen.compiler import footprint
from stm32_export.errors import Error
from tests.stm32_export.codegen.builder import NONE, VALID, Builder
from tests.stm32_export.codegen.oracle import check_own_types, reference_outputs


def dealt_out(b, x, block, padding, convolve):
    """As TensorFlow does it: more padding makes each side a multiple of the block, and is cropped again."""
    padded = x.shape[1:-1] + np.sum(padding, axis=1)
    crops = [(0, extra) for extra in -padded % block]
    shape = (np.prod(block), *-(-padded // block), x.shape[-1])
    settings = [b.integers(block), b.integers(np.add(padding, crops))]
    y = convolve(b.operator("SPACE_TO_BATCH_ND", [x, *settings], b.like(x, shape)))
    shape = (1, *(np.multiply(y.shape[1:-1], block) - np.sum(crops, axis=1)), y.shape[-1])
    return b.operator("BATCH_TO_SPACE_ND", [y, settings[0], b.integers(crops)], b.like(y, shape))


def padded_first(b, x, block, padding, convolve):
    """TFLite Micro's SPACE_TO_BATCH_ND pads with a value that it never sets, so its reference uses PAD."""
    return dealt_out(b, b.pad(x, [(0, 0), *padding, (0, 0)]), block, [(0, 0)] * len(block), convolve)


def images_and_sequences(dilate):
    b = Builder((1, 11, 13, 4), zero_point=-40)
    plain = {"padding": VALID, "activation": NONE}
    sequence, padded = b.reshape(b.input, (1, 143, 4)), b.pad(b.input, [(0, 0), (1, 0), (0, 2), (0, 0)])

    def along_time(x):
        return b.squeeze(b.conv(b.expand(x, 1), 5, (1, 3), **plain), 1)

    return b, [
        dilate(b, b.input, (2, 2), [(2, 2), (2, 2)], lambda x: b.conv(x, 6, **plain)),
        dilate(b, padded, (3, 2), [(1, 0), (0, 1)], lambda x: b.depthwise(x, **plain)),
        dilate(b, sequence, (4,), [(8, 0)], along_time),
    ]


@pytest.mark.parametrize("open_batch", [False, True])
def test_images_and_sequences_match(open_batch, tmp_path):
    """For an open batch the converter writes 1 between the pair too, where TFLite Micro needs the truth."""
    b, outputs = images_and_sequences(padded_first)
    expected = reference_outputs(b.finish(*outputs))
    b, outputs = images_and_sequences(dealt_out)
    for tensor in b.graph.tensors:
        if open_batch and not tensor.buffer:
            tensor.shape, tensor.shapeSignature = ([batch, *tensor.shape[1:]] for batch in (1, -1))
    kinds = [layer.operator for layer in footprint(b.finish(*outputs)).layers]
    assert kinds == ["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D"]
    check_own_types(b.finish(*outputs), tmp_path, expected=expected)


@pytest.mark.parametrize(
    "between",
    [
        lambda b, x: b.conv(x, 4),
        lambda b, x: b.conv(x, 4, stride=(2, 2), padding=VALID),
        lambda b, x: b.conv(b.reshape(x, (4, 4, 6, 3)), 4, padding=VALID),
        lambda b, x: b.unary("RELU", x),
    ],
)
def test_a_pair_around_anything_else_is_refused(between):
    b = Builder((1, 12, 8, 3))
    with pytest.raises(Error, match=r"SPACE_TO_BATCH_ND.*BATCH_TO_SPACE_ND.*dilated convolution"):
        footprint(b.finish(dealt_out(b, b.input, (2, 2), [(0, 0), (0, 0)], lambda x: between(b, x))))
