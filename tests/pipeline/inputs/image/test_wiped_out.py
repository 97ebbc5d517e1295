import numpy as np
import pytest

from pipeline.config.schema import Config
from pipeline.inputs.image.wiped_out import warn_if_wiped_out
from pipeline.training.resolution import Epoch
from tests.pipeline.making import labelled_batches

PHOTOS = np.random.default_rng(0).integers(0, 256, (64, 24, 24, 3), np.uint8)
DRAWINGS = np.where(np.eye(24, dtype=bool)[..., None], PHOTOS, 255)


def holes(side):
    sides = {
        "hole_height_range": [side, side + 1],
        "hole_width_range": [side, side + 1],
        "num_holes_range": [1, 1],
    }
    return {"CoarseDropout": {**sides, "p": 1}}


@pytest.mark.parametrize(
    ("images", "transform", "warned"),
    [
        (PHOTOS, holes(23), True),
        (
            PHOTOS,
            {"RandomBrightnessContrast": {"brightness_limit": [1, 1], "contrast_limit": 0, "p": 1}},
            True,
        ),
        (PHOTOS, holes(12), False),
        (DRAWINGS, {"HorizontalFlip": {}}, False),
    ],
)
def test_augmentation_that_wipes_out_most_images_is_warned_of(images, transform, warned, capsys):
    transforms = Config(augment={"transforms": [transform]}).augment.transforms
    epochs = [Epoch(24, 24, 1.0)]
    warn_if_wiped_out(labelled_batches(images, np.arange(64) % 2, 2, epochs, 16, 0, transforms, 0, 0), images)
    assert ("48 of 48 images nearly blank at 24x24" in capsys.readouterr().out) == warned
