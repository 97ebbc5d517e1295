import numpy as np
import pytest

from pipeline.backend.convolutions import convolution
from pipeline.backend.frameworks import tf


@pytest.mark.parametrize("channels", [3, 4, 12, 16, 24])
def test_the_kernels_gradient_is_right_every_time(channels):
    rng = np.random.default_rng(0)
    images, upstream = (
        rng.normal(size=shape).astype("f") for shape in [(5, 35, 32, channels), (5, 18, 16, 8)]
    )
    kernel = tf.Variable(tf.ones((1, 1, channels, 8)))

    @tf.function(autograph=False)
    def gradient(images, upstream):
        with tf.GradientTape() as tape:
            outputs = convolution(images, kernel, None, (2, 2), "SAME", (1, 1))
        return tape.gradient(outputs, kernel, upstream)

    expected = np.einsum("nhwi,nhwo->io", images[:, ::2, ::2], upstream)
    assert max(np.abs(gradient(images, upstream)[0, 0] - expected).max() for _ in range(300)) < 0.01
