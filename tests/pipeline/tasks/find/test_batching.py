"""Whatever augmentation does, the targets stay on the objects."""

import numpy as np
import pytest

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.inputs.image.moving import try_moving
from pipeline.tasks.find.batching import DEFAULT_TRANSFORMS, SceneBatches, Scenes, epoch_rows, schedule
from pipeline.tasks.find.grid import targets
from pipeline.training.resolution import Epoch
from stm32_export.errors import Error

SIZE = (64, 96)


def blocks(side=12):
    """Photos with a red block of class 0, and a green one of class 1. The last has none."""
    images, photos = np.zeros((4, *SIZE, 3), np.uint8), []
    for row, corners in enumerate([[(5, 9), (60, 3)], [(30, 2), (50, 22)], [(55, 20), (2, 14)], []]):
        for label, (x, y) in enumerate(corners):
            images[row, y : y + side, x : x + side, label] = 255
        boxes = [
            (x / 96, y / 64, (x + side) / 96, (y + side) / 64, label) for label, (x, y) in enumerate(corners)
        ]
        photos.append(np.array(boxes).reshape(-1, 5))
    return Scenes(images, photos, SIZE)


def batches(transforms, epochs=None):
    calls, epochs = [Call.model_validate(entry) for entry in transforms], epochs or [Epoch(*SIZE, 1)]
    return SceneBatches(epoch_rows(blocks()), epochs, 8, 0, calls, scenes=blocks(), classes=2)


@pytest.mark.parametrize(
    "transforms",
    [
        DEFAULT_TRANSFORMS,
        [{"Reframe": {"zoom": [0.6, 0.9], "shift": 0.1}}, {"RandomRotate90": {"p": 1}}],
        [
            {
                "OneOf": {
                    "transforms": [
                        {"Affine": {"shear": 15, "translate_percent": [-0.2, 0.2]}},
                        "Perspective",
                    ],
                    "p": 1,
                }
            }
        ],
        [{"RandomCrop": {"height": 40, "width": 56}}],
    ],
)
@pytest.mark.parametrize("size", [SIZE, (48, 48)])
def test_each_point_lies_in_the_middle_of_its_object_and_no_whole_object_lacks_one(transforms, size):
    made, errors = batches(transforms, [Epoch(*size, 1)]), []
    for step in range(3):
        for picture, wanted in zip(*made.batch(step), strict=True):
            assert picture.shape[:2] == size
            for row, column, label in np.argwhere(wanted[..., :2] == 1):
                x, y = ((column + 0.5, row + 0.5) + (wanted[row, column, 2:4] - 0.5) * 3) * 8
                errors.append(picture[int(y), int(x), label] < 128)
                assert (
                    picture[max(0, int(y) - 1) : int(y) + 2, max(0, int(x) - 1) : int(x) + 2, label].mean()
                    > 128
                )
            for label in range(2):
                lit = picture[..., label].reshape(size[0] // 8, 8, -1, 8).min(axis=(1, 3)) > 128
                assert (wanted[..., label][lit] > 0.02).all()
    assert len(errors) > 8 and not any(errors)


def test_without_transforms_a_batch_is_the_photos_themselves():
    scenes, (pictures, wanted) = blocks(), batches([]).batch(0)
    for picture, its_targets in zip(pictures, wanted, strict=True):
        (row,) = np.flatnonzero((scenes.images == picture).all(axis=(1, 2, 3)))
        np.testing.assert_allclose(its_targets, targets(scenes.boxes[row], SIZE, 2), atol=1e-6)


def test_a_batch_follows_from_its_step_alone():
    first, second = batches(DEFAULT_TRANSFORMS), batches(DEFAULT_TRANSFORMS)
    other = second.batch(4)
    assert all(map(np.array_equal, first.batch(5), second.batch(5)))
    assert not np.array_equal(other[0], first.batch(5)[0])


def test_an_object_that_is_mostly_cut_off_is_neither_wanted_nor_blamed():
    wanted = targets(np.array([[-0.15, 0.2, 0.1, 0.5, 0], [1.1, 0.2, 1.3, 0.5, 0]]), SIZE, 1)
    assert wanted[..., 0].max() == pytest.approx(0.99) and not wanted[..., -1].any()
    assert wanted[:, -3:, 0].max() < 1e-6


def test_many_empty_photos_take_only_half_of_an_epoch():
    some = blocks()
    rows = epoch_rows(Scenes(some.images, some.boxes + some.boxes[-1:] * 96, SIZE))
    assert np.mean(rows < 3) == 0.5 and set(rows) == set(range(100))


def test_the_smaller_sizes_still_show_large_objects_whole():
    large = blocks(side=40)
    epochs, _ = schedule(Config(), large, pretrained=True)
    assert {epoch.size for epoch in epochs} == {(64, 80), SIZE}
    assert min(epoch.size for epoch in schedule(Config(), blocks(), pretrained=True)[0]) == (48, 64)


@pytest.mark.parametrize(("body", "moves"), [("255 - images", False), ("images[:, :, ::-1].copy()", True)])
def test_a_users_function_may_change_colours_but_not_move_the_pixels(body, moves, tmp_path):
    (tmp_path / "mine.py").write_text(f"def change(images, context):\n    return {body}\n")
    made = batches([f"{tmp_path}/mine.py:change"])
    if moves:
        with pytest.raises(Error, match=r"mine\.py:change moves the pixels"):
            try_moving(made.transforms, [made.scenes[0]])
    else:
        try_moving(made.transforms, [made.scenes[0]])
        assert np.median(made.batch(0)[0]) == 255
