import numpy as np
import pytest

from pipeline.training.resolution import Epoch
from tests.pipeline.making import labelled_batches


def roughness(images):
    return np.abs(np.diff(images.astype(int), axis=2)).mean(axis=(1, 2, 3))


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("strength", "share"), [(0, 0), (1, 0.4)])
def test_only_negatives_lose_their_texture_and_only_while_training_augments(channels, strength, share):
    images = np.random.default_rng(0).integers(0, 256, (400, 12, 20, channels), np.uint8)
    labels = np.arange(400) % 2
    batches = labelled_batches(images, labels, 2, [Epoch(12, 20, strength)], 400, 0, negative=labels == 1)
    batch, targets = batches.batch(0)
    coarse = roughness(batch) < roughness(images).min() / 2
    assert not coarse[targets[:, 0] == 1].any()
    assert coarse[targets[:, 1] == 1].mean() == pytest.approx(share, abs=0.1)
