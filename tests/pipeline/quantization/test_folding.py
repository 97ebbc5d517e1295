import numpy as np
import pytest

from pipeline.quantization.folding import fold
from pipeline.quantization.graph import in_order
from pipeline.quantization.lowering import lower
from pipeline.quantization.operators import compute
from tests.pipeline.quantization.networks import BODIES, chain, head, layers, network, pictures, stem


def folded(model, images):
    """The folded graph's operators, and its float logits."""
    first, *rest = in_order(fold(lower(model)))
    values = {first: images}
    for node in rest:
        weights = np.float32(node.kernel * node.gain), np.float32(node.bias)
        values[node] = compute(node, [values[source] for source in node.inputs], *weights)
    return [node.op for node in rest], values[rest[-1]]


@pytest.mark.parametrize("body", BODIES)
def test_folding_keeps_the_float_result(body):
    model, images = network(body), np.float32(pictures(4))
    np.testing.assert_allclose(folded(model, images)[1], model(images), atol=1e-4)


BN, Conv, Pad, Rescaling = layers.BatchNormalization, layers.Conv2D, layers.ZeroPadding2D, layers.Rescaling
CASES = {
    "a scale folds into a padded conv": ([Rescaling(1 / 255), Conv(4, 3, padding="same")], "conv"),
    "a shift folds into an unpadded conv": ([Rescaling([0.01, 0.02, 0.03], -1), Conv(4, 3)], "conv"),
    "a shift folds where SAME pads nothing": ([Rescaling(0.01, -1), Conv(4, 2, 2, "same")], "conv"),
    "a shift stays before SAME padding": ([Rescaling(0.01, -1), Conv(4, 3, 1, "same")], "depthwise conv"),
    "a shift stays before a pad": ([Rescaling(0.01, -1), Pad(2), Conv(4, 3)], "depthwise pad conv"),
    "a scale crosses a pad": ([Rescaling(0.01), Pad(2), Conv(4, 3)], "pad conv"),
    "a pad that equals SAME goes": ([Rescaling(0.01), Pad(((0, 1), (0, 1))), Conv(4, 3, 2)], "conv"),
    "a pad on the other side stays": ([Rescaling(0.01), Pad(((1, 0), (1, 0))), Conv(4, 3, 2)], "pad conv"),
    "a norm after the activation folds forward": ([stem, layers.ReLU(), BN()], "conv"),
    "a norm crosses a max pool": ([stem, layers.ReLU(), BN(), layers.MaxPooling2D()], "conv max_pool"),
    "a negative gain does not": (
        [stem, layers.ReLU(), Rescaling(-1), layers.MaxPooling2D()],
        "conv depthwise max_pool",
    ),
    "a relu after a max pool fuses": ([stem, layers.MaxPooling2D(), layers.ReLU()], "conv max_pool"),
    "a tensor read twice keeps its value": (
        [stem, lambda x: layers.Add()([x, BN()(x), layers.ReLU()(x)])],
        "conv depthwise add relu add",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_what_folds_exactly_is_folded(case):
    steps, expected = CASES[case]
    model, images = network(lambda x: chain(x, *steps, head)), np.float32(pictures(4))
    operators, logits = folded(model, images)
    assert operators == [*expected.split(), "mean", "dense"]
    np.testing.assert_allclose(logits, model(images), atol=1e-4)


def test_a_final_softmax_is_left_to_the_converter():
    model, images = network(lambda x: stem(x, head, layers.Softmax())), np.float32(pictures(4))
    np.testing.assert_allclose(layers.Softmax()(folded(model, images)[1]), model(images), atol=1e-5)
