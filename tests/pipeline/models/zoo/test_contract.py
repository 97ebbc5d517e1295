"""Every kind of model goes the whole way: calibration, a quantization-aware step, TFLite Micro."""

import keras as keras3
import numpy as np
import pytest

from pipeline.backend.frameworks import keras, tf
from pipeline.catalog.models import MODELS
from pipeline.models.forms import resized
from pipeline.models.zoo.build import build
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.deployable import check_deployable
from pipeline.quantization.fake_quant import calibrated
from tests.pipeline.models.importing.loading import load

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
CLASSES = 3


def step(model, images, labels):
    """One step of gradient descent, of a length that suits any model."""
    with tf.GradientTape() as tape:
        logits = model(images.astype(np.float32), training=True)
        loss = keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    gradients, norm = tf.clip_by_global_norm(tape.gradient(loss, model.trainable_weights), 1e-4)
    assert np.isfinite(norm) and np.any(gradients[0]), "the first layer learns"
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        weight.assign_sub(gradient)


def check_reaches_tflite_micro(model, size):
    rng = np.random.default_rng(0)
    shape = (*size, model.input_shape[-1])
    images = np.stack([rng.integers(0, brightest, shape, np.uint8) for brightest in range(32, 257, 32)])
    labels = np.arange(len(images)) % CLASSES
    mobile = any(isinstance(layer, keras.layers.DepthwiseConv2D) for layer in model.layers)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0  # one batch then sets its statistics
            if mobile:  # untrained, it amplifies any rounding unless most of its ReLUs are open
                layer.beta.assign(tf.ones_like(layer.beta) * 1.5)
    model(images.astype(np.float32), training=True)
    quantized = calibrated(resized(model, size), images)
    before = to_tflite(quantized)
    step(quantized, images, labels)
    tflite = to_tflite(quantized)
    assert tflite != before

    micro, scores = runtime.Interpreter.from_bytes(tflite, arena_size=2**21), []
    for image in images:
        micro.set_input((image[None].astype(int) - 128).astype(np.int8), 0)
        micro.invoke()
        scores.append((micro.get_output(0)[0].astype(int) + 128) / 256)
    expected = tf.nn.softmax(model(images.astype(np.float32))).numpy()
    # An untrained model's scores are close together, so the yardstick is how much they vary by image.
    assert np.abs(scores - expected).mean() < 0.3 * np.abs(expected - expected.mean(axis=0)).mean()


@pytest.mark.parametrize("name", [name for name, row in MODELS.items() if row.for_photos])
def test_a_built_in_model_reaches_tflite_micro_at_an_odd_size(name):
    keras.utils.set_random_seed(0)
    check_reaches_tflite_micro(build(name, 3, CLASSES, dropout=0.1), (35, 43))


def nested_mobilenet_v2():
    base = keras3.applications.MobileNetV2((64, 64, 3), alpha=0.35, include_top=False, weights=None)
    image = keras3.Input((64, 64, 3))
    x = base(keras3.applications.mobilenet_v2.preprocess_input(image), training=False)
    x = keras3.layers.Dropout(0.2)(keras3.layers.GlobalAveragePooling2D()(x))
    return keras3.Model(image, keras3.layers.Dense(CLASSES, "softmax")(x))


def tutorial_sequential():
    layers = keras3.layers
    augmentation = [layers.RandomFlip("horizontal"), layers.RandomRotation(0.1), layers.RandomZoom(0.1)]
    body = [layers.Rescaling(1 / 255)]
    for filters in (16, 32, 64):
        body += [layers.Conv2D(filters, 3, padding="same", activation="relu"), layers.MaxPooling2D()]
    head = [layers.Dropout(0.2), layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(CLASSES)]
    return keras3.Sequential([keras3.Input((24, 40, 3)), keras3.Sequential(augmentation), *body, *head])


@pytest.mark.parametrize("make", [nested_mobilenet_v2, tutorial_sequential])
def test_a_keras_3_model_reaches_tflite_micro(make, tmp_path):
    keras3.utils.set_random_seed(0)
    keras.utils.set_random_seed(0)
    make().save(tmp_path / "model.keras")
    imported = load(tmp_path / "model.keras", CLASSES)
    assert not imported.pretrained
    assert imported.fixed_size == (make is tutorial_sequential)
    check_reaches_tflite_micro(imported.model, imported.size)


def test_mobilenet_v3_is_deployable_with_a_new_head_in_place_of_imagenets(tmp_path):
    keras3.applications.MobileNetV3Small((64, 64, 3), alpha=0.35, weights=None).save(tmp_path / "model.keras")
    imported = load(tmp_path / "model.keras", CLASSES)
    check_deployable(imported.model)
    assert not imported.fixed_size and imported.head == ("new_pool", "new_logits")
    assert imported.model.output_shape == (None, CLASSES)
