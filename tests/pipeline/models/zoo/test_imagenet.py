import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from pipeline.catalog.weights import IMAGENET
from pipeline.models.weights.reading import shapes_digest
from pipeline.models.zoo.build import build
from pipeline.models.zoo.imagenet import load_imagenet


@pytest.mark.parametrize(
    ("name", "width", "application", "blocks", "layer", "channels"),
    [
        ("mobilenet_v1", 0.25, "MobileNet", None, "conv_pw_13_relu", 3),
        ("mobilenet_v2", 0.35, "MobileNetV2", 14, "block_13_depthwise_relu", 1),
    ],
)
def test_our_mobilenet_computes_what_keras_does_from_the_same_file(
    tmp_path, name, width, application, blocks, layer, channels
):
    keras.utils.set_random_seed(0)
    theirs = getattr(keras.applications, application)((64, 64, 3), width, include_top=False, weights=None)
    images = np.random.default_rng(0).uniform(0, 255, (4, 64, 64, channels)).astype(np.float32)
    scaled = np.broadcast_to(images / 127.5 - 1, (4, 64, 64, 3))
    for each in theirs.layers:
        each.momentum = 0.0  # one batch then sets BatchNorm's statistics
    theirs(scaled, training=True)
    theirs.save_weights(tmp_path / "weights.h5")
    assert shapes_digest(tmp_path / "weights.h5") == IMAGENET[name, width].shapes

    ours = build(name, channels, 2, width, blocks=blocks)
    load_imagenet(ours, tmp_path / "weights.h5")
    # Keras pads the bottom and the right with mid-gray, and we with black.
    padded = np.pad(images, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=127.5)
    stem = keras.Model(ours.input, ours.get_layer("stem_relu").output)
    rest = keras.Model(stem.output, ours.get_layer("pool").input)
    features = rest(stem(np.pad(padded, [(0, 0), (0, 1), (0, 1), (0, 0)]))[:, :32, :32])
    expected = keras.Model(theirs.input, theirs.get_layer(layer).output)(scaled).numpy()
    assert expected.std() > 0.1
    np.testing.assert_allclose(features, expected, atol=0.01)
