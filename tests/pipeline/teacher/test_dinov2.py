import os

import numpy as np
import pytest
from huggingface_hub import constants as hub

from pipeline.catalog.weights import DINOV2
from pipeline.models.weights.fetching import fetch, is_on_disk
from pipeline.teacher.dinov2 import embedder

# Every 48th value of `pooler_output`, from the publisher's Dinov2Model in transformers 5.27 and PyTorch 2.13.
PUBLISHERS = {
    (112, 112): [0.6401, -1.2313, 1.3817, -1.5708, -0.6098, 1.7014, -7.6802, 0.8444],
    (56, 84): [-0.3459, 1.1692, 1.5872, -2.5142, -0.4577, 0.8384, -7.9467, 1.696],
}


@pytest.mark.parametrize("size", PUBLISHERS)
def test_it_gives_the_publishers_embedding(size, monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_CACHE", os.environ["TINYKILN_TEST_HUB_CACHE"])
    monkeypatch.setenv("KERAS_HOME", os.environ["TINYKILN_TEST_KERAS_HOME"])
    if not is_on_disk(DINOV2):
        pytest.skip("needs the teacher: tinykiln download")
    y, x, channel = np.indices((*size, 3))
    image = (y * (channel + 2) + x * x // (7 + channel) + 40 * channel).astype(np.uint8)
    embedding = embedder(fetch(DINOV2), size, exact=True)(image[None])[0]
    np.testing.assert_allclose(embedding[::48], PUBLISHERS[size], atol=1e-3)

    quickly = embedder(fetch(DINOV2), size)
    alone, beside_another = quickly(image[None])[0], quickly(np.stack([255 - image, image]))[1]
    assert (alone == beside_another).all() and np.corrcoef(alone, embedding)[0, 1] > 0.98
