import subprocess
import sys

import numpy as np
import pytest

from pipeline.backend.frameworks import keras, tf
from pipeline.models.forms import deployed, logits_of, resized
from pipeline.models.zoo.blocks import scaled
from pipeline.models.zoo.build import build


def macs(model):
    weighted = [layer for layer in model.layers if hasattr(layer, "use_bias")]
    return sum(np.prod(layer.weights[0].shape) * np.prod(layer.output_shape[1:-1]) for layer in weighted)


def test_resnet8_does_the_work_of_mlperf_tinys():
    assert macs(resized(build("resnet8", 3, 10), (32, 32))) == 12_501_632


@pytest.mark.parametrize(
    ("name", "width", "parameters"), [("mobilenet_v1", 0.25, 475_544), ("mobilenet_v2", 0.35, 1_691_208)]
)
def test_mobilenets_have_as_many_parameters_as_keras_applications(name, width, parameters):
    assert build(name, 3, 1000, width).count_params() == parameters


@pytest.mark.parametrize(("width", "channels"), [(1, 32), (0.35, 16), (0.75, 24), (0.01, 8)])
def test_width_rounds_to_a_multiple_and_never_far_down(width, channels):
    assert scaled(32, width, multiple=8) == channels


def test_layer_names_do_not_depend_on_what_was_built_before():
    first, second = (deployed(build("resnet8", 1, 2, 0.25, dropout=0.1), (8, 8)) for _ in range(2))
    assert [layer.name for layer in first.layers] == [layer.name for layer in second.layers]


def test_a_deployed_model_is_a_copy_that_plain_keras_loads(tmp_path):
    model = build("resnet8", 1, 3, 0.25)
    images = np.random.default_rng(0).uniform(0, 255, (2, 9, 14, 1))
    logits, copy = model(images), deployed(model, (9, 14))
    model.set_weights([weight * 0 for weight in model.get_weights()])
    copy.save(tmp_path / "model.keras")

    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.input_shape == (None, 9, 14, 1)
    np.testing.assert_allclose(loaded(images), tf.nn.softmax(logits), atol=1e-6)
    np.testing.assert_allclose(logits_of(loaded)(images), logits, atol=1e-6)


def test_the_names_come_without_tensorflow():
    code = "import sys, pipeline.catalog.models; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
