import numpy as np
import pytest

from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from tests.pipeline.quantization.int8 import micro_scores, softmax
from tests.pipeline.quantization.networks import hard_sigmoid, head, layers, network, pictures


def random_step(rng, x):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    window = tuple(int(rng.integers(1, min(length, 3) + 1)) for length in x.shape[1:3])
    sliding = {"strides": pick(1, 1, 2), "padding": pick("same", "valid")}
    conv = sliding | {"activation": pick(None, "relu", "relu", "swish"), "use_bias": pick(True, False)}
    return pick(
        layers.Conv2D(pick(1, 4, 5), window, **conv),
        layers.DepthwiseConv2D(window, depth_multiplier=pick(1, 2), **conv),
        layers.BatchNormalization(),
        layers.Rescaling(pick(2, -1), pick(0, 0.5)),
        pick(layers.ReLU(pick(None, 6, 2)), layers.ReLU(negative_slope=0.1)),
        layers.ZeroPadding2D(((pick(0, 1), 1), (pick(0, 1), 1))),
        layers.MaxPooling2D(window, **sliding),
        layers.AveragePooling2D(window, **sliding),
        lambda x: layers.Multiply()([x, hard_sigmoid(x)]),
        lambda x: layers.Add()([layers.BatchNormalization()(x), x]),
        lambda x: layers.Concatenate(pick(1, -1))([x, layers.Dense(x.shape[-1], "relu")(x)]),
    )(x)


def random_model(seed):
    rng = np.random.default_rng(seed)

    def body(x):
        x = layers.Rescaling(1 / 127.5, -1)(x)
        for _ in range(6):
            x = random_step(rng, x)
        return head(x) if seed % 2 else layers.Dense(4)(layers.Flatten()(x))

    return network(body)


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_layers_gives_the_float_result_in_tflite_micro(seed):
    model, images = random_model(seed), pictures(16)
    scores = micro_scores(to_tflite(calibrated(model, images)), images)
    assert np.abs(scores - softmax(model(np.float32(images)))).mean() < 2 / 256
