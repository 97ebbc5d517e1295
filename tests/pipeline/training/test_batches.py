import numpy as np
import pytest

from pipeline.config.base import Call
from pipeline.training.resolution import Epoch
from tests.pipeline.making import labelled_batches

PHOTO = np.random.default_rng(0).integers(0, 256, (36, 60, 3), np.uint8)
EPOCHS = [Epoch(16, 24, 1), Epoch(16, 24, 1), Epoch(24, 40, 1)]
RANDOM = [{"Reframe": {"zoom": [0.5, 1]}}, {"OneOf": {"transforms": ["GaussNoise", "Affine"], "p": 1}}]


def copies_of_one_photo(seed=0):
    transforms = [Call.model_validate(entry) for entry in [*RANDOM, {"GaussNoise": {"p": 1}}]]
    return labelled_batches(np.stack([PHOTO] * 20), np.zeros(20, int), 2, EPOCHS, 8, seed, transforms)


def all_bytes(batches, workers):
    with batches.prefetched(workers) as batch:
        return [batch(step, None)[0].tobytes() for step in range(batches.steps)]


def test_one_seed_gives_the_same_bytes_with_one_and_four_workers():
    assert all_bytes(copies_of_one_photo(), 1) == all_bytes(copies_of_one_photo(), 4)
    assert all_bytes(copies_of_one_photo(), 1) != all_bytes(copies_of_one_photo(seed=1), 1)


def test_copies_of_one_image_differ_within_a_batch_and_between_epochs():
    batches = copies_of_one_photo()
    assert len({image.tobytes() for step in range(6) for image in batches.batch(step)[0]}) == 40


def test_a_batch_has_its_epochs_height_and_width_unless_told_another():
    with copies_of_one_photo().prefetched() as batch:
        shapes = [batch(step, size)[0].shape for step, size in [(5, None), (6, None), (7, (10, 12))]]
    assert shapes == [(4, 16, 24, 3), (8, 24, 40, 3), (8, 10, 12, 3)]


@pytest.mark.parametrize(("count", "sizes"), [(20, [8, 8, 4]), (17, [8, 5, 4]), (3, [3])])
def test_an_epoch_shows_every_image_once_with_its_label_and_no_batch_is_a_sliver(count, sizes):
    images = np.arange(count, dtype=np.uint8)[:, None, None, None] * np.ones((1, 16, 24, 1), np.uint8)
    batches = labelled_batches(images, np.arange(count), count, EPOCHS, 8, seed=0)
    epoch = [batches.batch(step) for step in range(batches.steps_per_epoch)]
    pixels, targets = map(np.concatenate, zip(*epoch, strict=True))
    assert [len(images) for images, _ in epoch] == sizes
    assert sorted(pixels[:, 0, 0, 0]) == list(range(count))
    assert list(targets.argmax(axis=1)) == list(pixels[:, 0, 0, 0])


@pytest.mark.parametrize(("mixup", "cutmix"), [(1, 0), (0, 1)])
def test_a_mixed_label_is_the_share_of_the_pixels(mixup, cutmix):
    labels = np.arange(8) % 2
    images = (255 * labels[:, None, None, None] * np.ones((1, 16, 24, 3))).astype(np.uint8)
    batches = labelled_batches(images, labels, 2, EPOCHS, 8, 0, mixup=mixup, cutmix=cutmix)
    pixels, targets = map(np.concatenate, zip(*map(batches.batch, range(2)), strict=True))
    assert pixels.mean(axis=(1, 2, 3)) / 255 == pytest.approx(targets[:, 1], abs=0.003)
    assert ((targets > 0.01) & (targets < 0.99)).any()
    assert (set(np.unique(pixels)) == {0, 255}) == bool(cutmix)
