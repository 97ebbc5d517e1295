import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stm32_export.frontends.camera.resizing import resize
from tests.pipeline.data.samples import noise

sizes = st.tuples(st.integers(1, 17), st.integers(1, 17))


def gray(rows):
    return np.array(rows, np.uint8)[..., None]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(sizes, sizes)
def test_stretching_is_the_mean_of_blocks_on_a_grid_that_both_sizes_divide(source, target):
    pixels = noise(source, source)
    fine = pixels.repeat(target[0], axis=0).repeat(target[1], axis=1)
    sums = fine.reshape(target[0], source[0], target[1], source[1], 3).sum(axis=(1, 3))
    assert np.array_equal(resize(pixels, target, "stretch"), np.floor(sums / math.prod(source) + 0.5))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(sizes, sizes, st.sampled_from(["crop", "pad", "stretch"]))
def test_a_batch_is_resized_as_its_images_are(source, target, mode):
    batch = np.stack([noise(number, source) for number in range(2)])
    resized = resize(batch, target, mode)
    assert resized.shape == (2, *target, 3)
    assert np.array_equal(resized[1], resize(batch[1], target, mode))


@pytest.mark.parametrize(
    ("mode", "size", "expected"),
    [
        ("crop", (1, 1), [[45]]),
        ("crop", (2, 2), [[20, 30], [60, 70]]),
        ("pad", (3, 2), [[0, 0], [35, 55], [0, 0]]),
        ("pad", (2, 6), [[0, 10, 20, 30, 40, 0], [0, 50, 60, 70, 80, 0]]),
        ("stretch", (2, 2), [[15, 35], [55, 75]]),
    ],
)
def test_each_mode_frames_the_image_as_worked_by_hand(mode, size, expected):
    assert np.array_equal(resize(gray([[10, 20, 30, 40], [50, 60, 70, 80]]), size, mode), gray(expected))
