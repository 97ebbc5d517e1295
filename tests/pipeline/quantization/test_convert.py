import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.scoring.inference import tflite_scores
from stm32_export.errors import Error
from tests.pipeline.quantization.int8 import micro_scores, operators, quantized, softmax, tensors
from tests.pipeline.quantization.networks import (
    BODIES,
    chain,
    head,
    layers,
    mobile,
    network,
    pictures,
    residual,
    stem,
)


@pytest.mark.parametrize("body", BODIES)
def test_tflite_micro_computes_what_was_trained(body):
    _, fake, tflite = quantized(body)
    images = pictures(32, seed=1)
    micro = micro_scores(tflite, images)
    assert np.abs(micro - softmax(fake(images))).mean() < 1.5 / 256
    assert np.abs(micro - tflite_scores(tflite, images)).mean() < 0.5 / 256


@pytest.mark.parametrize("body", BODIES)
def test_the_file_is_static_and_all_integers(body):
    for tensor in tensors(quantized(body)[2]):
        assert tensor.type == schema.TensorType.INT8 or (
            tensor.type == schema.TensorType.INT32 and tensor.buffer
        )
        assert tensor.shapeSignature is None
        assert tensor.buffer or tensor.shape[0] == 1


def test_norms_scaling_and_activations_leave_no_operator():
    assert operators(quantized(residual)[2]) == [
        *["CONV_2D"] * 3,
        "ADD",
        "MEAN",
        "FULLY_CONNECTED",
        "SOFTMAX",
    ]


def test_a_hard_swish_is_one_operator_and_a_hard_sigmoid_none():
    found = operators(quantized(mobile)[2])
    assert (found.count("HARD_SWISH"), found.count("MUL"), found.count("RELU")) == (1, 1, 0)


def test_weights_are_aligned_in_the_file():
    tflite = quantized(residual)[2]
    start = np.frombuffer(tflite, np.uint8).ctypes.data
    model = schema.Model.GetRootAs(tflite)
    offsets = [model.Buffers(i).DataAsNumpy().ctypes.data - start for i in range(1, model.BuffersLength())]
    assert {offset % 16 for offset in offsets} == {0}


@pytest.mark.parametrize(("classes", "per_channel"), [(2, False), (3, False), (10, False), (10, True)])
def test_dense_weights_have_one_scale_unless_asked(classes, per_channel):
    model, images = network(lambda x: head(stem(x, layers.ReLU()), classes)), pictures(16)
    tflite = to_tflite(calibrated(model, images, *[True] * per_channel))
    (kernel,) = [tensor for tensor in tensors(tflite) if list(tensor.shape) == [classes, 8]]
    assert len(kernel.quantization.scale) == (classes if per_channel else 1)
    np.testing.assert_allclose(micro_scores(tflite, images), softmax(model(images)), atol=0.01)


def test_dark_calibration_images_leave_the_input_and_its_scaling_whole():
    model = network(lambda x: chain(x, layers.Rescaling(1 / 127.5, -1), layers.Conv2D(4, 3, 1, "same"), head))
    found = tensors(to_tflite(calibrated(model, pictures(8) // 16)))
    image, scaled = [tensor.quantization for tensor in found if list(tensor.shape) == [1, 12, 16, 3]]
    assert (image.scale[0], image.zeroPoint[0]) == (1, -128)
    assert scaled.scale[0] == pytest.approx(2 / 255)


@pytest.mark.parametrize("gamma", [1e-9, 0])
def test_a_near_dead_channel_keeps_its_bias(gamma):
    norm = layers.BatchNormalization()
    model = network(lambda x: chain(x, layers.Conv2D(2, 3), norm, layers.GlobalAveragePooling2D()))
    norm.set_weights([np.full(2, gamma), np.array([1, 0]), np.zeros(2), np.ones(2)])
    scores = micro_scores(to_tflite(calibrated(model, pictures(4))), pictures(4))
    np.testing.assert_allclose(np.log(scores[:, 0] / scores[:, 1]), 1, atol=0.02)


def test_a_model_whose_activations_are_all_zero_still_runs():
    model = network(lambda x: stem(x, lambda y: layers.Add()([y, y]), layers.Activation("swish"), head))
    model.set_weights([weight * 0 for weight in model.get_weights()])
    assert (micro_scores(to_tflite(calibrated(model, pictures(2))), pictures(2)) == 0.25).all()


def test_weights_that_diverged_are_refused_before_and_after_calibration():
    model = network(lambda x: stem(x, head))
    fake = calibrated(model, pictures(2))
    for diverged in (model, fake):
        diverged.trainable_weights[0].assign(diverged.trainable_weights[0] * np.nan)
    with pytest.raises(Error, match="NaN"):
        calibrated(model, pictures(2))
    with pytest.raises(Error, match="NaN"):
        to_tflite(fake)
