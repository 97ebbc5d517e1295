import numpy as np
import pytest

from pipeline.backend.forward import forward, learning_norms, penalty
from pipeline.backend.frameworks import tf
from tests.pipeline.quantization.networks import chain, layers, network, pictures, stem, tutorial


def inverted_residual(x):
    x = stem(x, layers.BatchNormalization(trainable=False))
    y = chain(
        x,
        layers.Conv2D(48, 1, kernel_regularizer="l2"),
        layers.BatchNormalization(scale=False),
        layers.ReLU(6),
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2),
        layers.BatchNormalization(trainable=False),
        layers.Conv2D(8, 1, use_bias=False, activity_regularizer="l1"),
        layers.BatchNormalization(center=False),
    )
    return chain(layers.Add()([x, y]), layers.Conv2D(4, 1, 2), layers.GlobalAveragePooling2D())


@pytest.mark.parametrize("learning", [True, False])
@pytest.mark.parametrize("body", [inverted_residual, tutorial])
def test_it_gives_keras_own_logits_gradients_and_statistics_and_changes_nothing(body, learning):
    model, images = network(body), pictures(64)
    for layer in model.layers:
        layer.momentum = layer.rate = 0.0
    before = model.get_weights()
    with tf.GradientTape(persistent=True) as tape:
        done = forward(model, images, learning)
        ours = tf.reduce_sum(tf.sin(done.logits)) + penalty(model, done)
        assert all(map(np.array_equal, before, model.get_weights()))
        logits = model(np.float32(images), training=learning)
        theirs = tf.reduce_sum(tf.sin(logits)) + sum(model.losses)

    np.testing.assert_allclose(done.logits, logits, atol=1e-3)
    assert ours.numpy() == pytest.approx(theirs.numpy(), rel=1e-4)
    gradients = [
        np.concatenate(tape.gradient(loss, model.trainable_variables), axis=None) for loss in (ours, theirs)
    ]
    assert np.linalg.norm(gradients[0] - gradients[1]) < 1e-3 * np.linalg.norm(gradients[1])
    for norm in learning_norms(model) if learning else []:
        np.testing.assert_allclose(
            done.statistics[norm.name], [norm.moving_mean, norm.moving_variance], 0.02, 1e-4
        )
