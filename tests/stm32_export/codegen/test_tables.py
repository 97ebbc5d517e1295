"""Operators that become tables, on all 256 inputs at many scales."""

import numpy as np
import pytest

from stm32_export.codegen.lowering import lower
from tests.stm32_export.codegen.builder import Builder
from tests.stm32_export.codegen.oracle import tflite_micro_outputs

pytest.importorskip("tflite_micro")
EVERY_BYTE = np.arange(256, dtype=np.uint8).view(np.int8)[None]


@pytest.mark.parametrize(
    "kind", ["RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH", "HARD_SWISH", "QUANTIZE"]
)
def test_the_table_holds_tflite_micros_answers(kind):
    for seed, scale in enumerate(np.geomspace(1e-3, 2, 60)):
        b = Builder((1, 256), seed, scale, zero_point=seed * 37 % 256 - 128)
        tflite = b.finish(b.unary(kind, b.input))
        (kernel,) = lower(tflite).kernels
        np.testing.assert_array_equal(kernel.fields["tables"], tflite_micro_outputs(tflite, EVERY_BYTE)[0])
