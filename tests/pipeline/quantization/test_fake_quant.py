import os
import subprocess
import sys

import numpy as np
import pytest

from pipeline.backend.frameworks import keras, tf, tfmot
from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from pipeline.scoring.inference import tflite_scores
from tests.pipeline.quantization.int8 import quantized
from tests.pipeline.quantization.networks import (
    BODIES,
    branching,
    head,
    layers,
    network,
    pictures,
    residual,
    stem,
)

IMAGES = pictures(64)
BRIGHT = (IMAGES.mean(axis=(1, 2, 3)) > 128).astype(int)


def fine_tune(model, steps, rate=0.01):
    optimizer = keras.optimizers.Adam(rate, jit_compile=False)

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(BRIGHT, model(IMAGES, training=True))
        gradients = tape.gradient(loss, model.trainable_weights)
        assert None not in gradients
        optimizer.apply_gradients(zip(gradients, model.trainable_weights, strict=True))

    for _ in range(steps):
        step()


@pytest.mark.parametrize("body", BODIES)
def test_before_any_step_it_is_close_to_the_float_model_but_rounded(body):
    model, fake, _ = quantized(body)
    expected = model(IMAGES).numpy()
    error = np.abs(fake(IMAGES, training=True) - expected).mean()
    assert 1e-5 < error < 0.06 * expected.std(axis=0).mean()
    assert len(np.unique(fake(pictures(128)))) <= 256


def test_it_is_made_of_the_toolkits_wrappers():
    wrappers = quantized(branching)[1].layers[1:]
    assert all(isinstance(layer, tfmot.quantization.keras.QuantizeWrapper) for layer in wrappers)


def test_fine_tuning_reaches_the_file_and_weights_carry_all_the_state():
    model = network(lambda x: stem(x, layers.ReLU(), lambda y: head(y, 2)))
    fine_tune(model, 60, rate=0.03)
    before = [weight.copy() for weight in model.get_weights()]
    fake = calibrated(model, IMAGES)
    fake.layers[-1].layer.kernel.assign(tf.zeros((8, 2)))  # the head forgets
    forgetful = to_tflite(fake)
    fine_tune(fake, 60, rate=0.03)
    tuned = to_tflite(fake)
    accuracy = [np.mean(tflite_scores(file, IMAGES).argmax(axis=1) == BRIGHT) for file in (forgetful, tuned)]
    assert accuracy[0] < 0.7 and accuracy[1] > 0.85

    copy = calibrated(model, IMAGES[:2] // 4)
    copy.set_weights(fake.get_weights())
    assert to_tflite(copy) == tuned
    np.testing.assert_array_equal(copy(IMAGES), fake(IMAGES))
    assert all(map(np.array_equal, before, model.get_weights()))


def test_a_kernels_gradient_is_the_float_models_despite_folding():
    model = network(residual)
    fake, gradients = calibrated(model, IMAGES), []
    fake.layers[1].layer.mean_inputs.assign(tf.zeros((3, 3, 3, 8)))  # or the gradient is taken about them
    for each in (model, fake):
        with tf.GradientTape() as tape:
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(BRIGHT, each(IMAGES))
        gradients.append(tape.gradient(loss, each.trainable_weights[0]))
    assert tf.norm(gradients[1] - gradients[0]) < 0.1 * tf.norm(gradients[0])


def test_a_frozen_layer_does_not_train():
    frozen = layers.Conv2D(4, 3, trainable=False)
    fake = calibrated(network(lambda x: head(frozen(x))), IMAGES)
    assert [tuple(weight.shape) for weight in fake.trainable_weights] == [
        (4, 4),
        (4,),
        (1,),
    ]  # with its scale
    assert any(np.array_equal(weight, frozen.kernel) for weight in fake.non_trainable_weights)


def test_constraints_bind_the_weights_as_trained_and_not_as_folded():
    limit = keras.constraints.MaxNorm(1, axis=[0, 1, 2])
    conv = layers.Conv2D(4, 3, kernel_constraint=limit, bias_constraint="non_neg")
    model = network(lambda x: stem(x, conv, layers.Rescaling(30, -20), head))
    conv.set_weights([limit(conv.kernel), np.abs(conv.bias)])
    fake = calibrated(model, IMAGES)
    before = fake(IMAGES)
    fine_tune(fake, 1, rate=0)
    np.testing.assert_allclose(fake(IMAGES), before, atol=0.01 * np.ptp(before))
    fine_tune(fake, 1, rate=1)
    (kernel,) = [weight for weight in fake.trainable_weights if weight.shape == conv.kernel.shape]
    assert np.linalg.norm(kernel.numpy().reshape(-1, 4), axis=0).max() < 1.001


ELSEWHERE = """
import os, sys
before = dict(os.environ)
import pipeline.stages.export_onnx, pipeline.stages.evaluate
from pipeline.backend.frameworks import tf
tf.config.set_visible_devices([], "GPU")
two = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], two)

from pipeline.quantization.convert import to_tflite
from pipeline.quantization.fake_quant import calibrated
from tests.pipeline.quantization.networks import branching, layers, network, pictures
[layers.Conv2D(1, 1) for _ in range(9)]  # the next names are conv2d_9 and conv2d_10
model = network(branching)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    fake = calibrated(model, pictures(64))

def gradient():
    with tf.GradientTape() as tape:
        logits = fake(pictures(2), training=True)
    return tape.gradient(logits, fake.trainable_weights[0])

first, second = tf.function(lambda: strategy.run(gradient).values, autograph=False)()
assert first.numpy().any() and (first.numpy() == second.numpy()).all()
assert dict(os.environ) == before and tf.keras.Model.__module__.startswith("keras.")
sys.stdout.buffer.write(to_tflite(fake))
"""


def test_another_process_with_two_devices_gets_the_same_bytes_and_keeps_its_environment(pytestconfig):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("TF_", "TF2_"))}
    command = [sys.executable, "-c", ELSEWHERE]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, env=clean, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout == quantized(branching)[2]
