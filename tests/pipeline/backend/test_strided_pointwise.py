import numpy as np
import pytest

from pipeline.backend.frameworks import keras, tf
from pipeline.backend.strided_pointwise import race_free_convolutions


@pytest.mark.parametrize("channels", [3, 4, 12, 16, 24])
def test_the_kernels_gradient_is_right_every_time(channels):
    rng = np.random.default_rng(0)
    images, upstream = (
        rng.normal(size=shape).astype("f") for shape in [(5, 35, 32, channels), (5, 18, 16, 8)]
    )
    layer = keras.layers.Conv2D(8, 1, 2, "same", use_bias=False)
    layer.build(images.shape)

    @tf.function(autograph=False)
    def gradient(images, upstream):
        with race_free_convolutions(), tf.GradientTape() as tape:
            outputs = layer(images)
        return tape.gradient(outputs, layer.kernel, upstream)

    expected = np.einsum("nhwi,nhwo->io", images[:, ::2, ::2], upstream)
    assert max(np.abs(gradient(images, upstream)[0, 0] - expected).max() for _ in range(300)) < 0.01
