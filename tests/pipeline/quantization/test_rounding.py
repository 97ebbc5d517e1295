import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from pipeline.quantization import repair
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.quantization.rounding import EIGHT_BITS, FOUR_BITS
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.validation import predictor
from stm32_export.codegen.compiler import footprint
from tests.pipeline.quantization.int8 import micro_scores, softmax
from tests.pipeline.quantization.networks import chain, layers, network, pictures

IMAGES = pictures(64)


def every_kind_of_layer(x):
    return chain(
        x,
        layers.Rescaling(1 / 255),
        layers.Conv2D(48, 3, 2, activation="relu"),
        layers.DepthwiseConv2D(5, padding="same", activation="relu"),
        layers.Conv2D(24, 1, activation="relu", trainable=False),
        layers.Conv2D(8, 1, activation="relu"),
        layers.Flatten(),
        layers.Dense(128, "relu"),
        layers.Dense(10),
    )


@pytest.fixture(scope="module")
def model():
    return network(every_kind_of_layer)


def kernels(tflite):
    file = schema.ModelT.InitFromPackedBuf(tflite)
    tensors = file.subgraphs[0].tensors
    return [file.buffers[t.buffer].data.view(np.int8) for t in tensors if t.name.endswith(b"/kernel")]


def test_large_inner_layers_take_16_values_and_the_compiler_packs_them(model):
    fake = calibrated(model, IMAGES, weight_bits=4)
    tflite = to_tflite(fake)
    assert [set(kernel) <= set(range(-64, 64, 8)) for kernel in kernels(tflite)] == [0, 0, 1, 0, 1, 0]
    assert [layer.weight_bits for layer in footprint(tflite).layers if layer.weight_bits] == [
        8,
        8,
        4,
        8,
        4,
        8,
    ]
    assert np.abs(micro_scores(tflite, IMAGES) - softmax(fake(IMAGES))).mean() < 1 / 256


def test_training_wins_back_what_four_bits_lost_and_learns_the_scales(model):
    live, average = (calibrated(model, IMAGES, weight_bits=4) for _ in range(2))
    answers, predict = predictor(model, CrossEntropy())(IMAGES), predictor(average, CrossEntropy())
    lost, scales = CrossEntropy().divergence(answers, predict(IMAGES)), live.layers[3].log_scales.numpy()
    learner = repair.imitator(live, average, model, CrossEntropy(), 5e-5)
    for _ in range(60):
        learner.step(IMAGES, np.zeros((64, 10), "f"), 0.3, 0.96)
    assert CrossEntropy().divergence(answers, predict(IMAGES)) < lost / 2
    assert not np.array_equal(live.layers[3].log_scales, scales)  # of the frozen layer
    assert [len(set(kernel)) <= 16 for kernel in kernels(to_tflite(average))] == [0, 0, 1, 0, 1, 0]


def test_rounding_does_not_shift_the_mean_of_an_output():
    """The second weight rounds to nothing beside the first, yet adds 0.003 x 200 to every logit."""
    dense = layers.Dense(2)
    model = network(lambda x: dense(layers.Flatten()(x)), shape=(1, 1, 2))
    dense.set_weights([np.array([[1, 0], [0.003, 0]]), np.zeros(2)])
    images = np.array([[0, 200], [1, 200]], np.uint8).reshape(2, 1, 1, 2)
    scores = micro_scores(to_tflite(calibrated(model, images)), images)
    np.testing.assert_allclose(np.log(scores[:, 0] / scores[:, 1]), [0.6, 1.6], atol=0.03)


def test_four_bit_scales_give_up_an_outlier_and_eight_bit_scales_do_not():
    column = np.append(np.tile(np.arange(-8, 8), 100), 14.0)[:, None]
    assert FOUR_BITS.best_scales(column) == pytest.approx([1])
    assert EIGHT_BITS.best_scales(column) == pytest.approx([14 / 127])


def test_the_length_of_training_follows_what_was_lost():
    nothing, some, more, everything = map(repair.steps_to_repair, (0.001, 0.01, 0.03, 10))
    assert nothing <= 20 < some < more < everything == repair.steps_to_repair(100)


def test_divergence_is_kullback_leiblers():
    even, skewed = np.log([[0.5, 0.5]]), np.log([[0.8, 0.2]])
    assert CrossEntropy().divergence(even, skewed) == pytest.approx(np.log(1.25))
