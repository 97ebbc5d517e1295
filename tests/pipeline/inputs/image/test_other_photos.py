"""Unlabelled photos, negatives and blank frames."""

import numpy as np
import pytest
from PIL import Image

from pipeline.config.data import Data
from pipeline.config.schema import Config
from pipeline.data.store import Split, load_split
from pipeline.inputs.image.blank import blank_frames
from pipeline.inputs.image.decoding import Framing
from pipeline.tasks.classify.pictures import blank_limit
from pipeline.tasks.listing import list_dataset
from stm32_export.errors import Error
from stm32_export.frontends.camera.structure import structure
from stm32_export.tflite import as_input
from tests.pipeline.data.samples import class_folders, encode, noise, store_photos, write


def photo(key, side=96):
    return Image.fromarray(noise(key, (5, 5))).resize((side, side), Image.Resampling.BICUBIC)


@pytest.fixture
def home(tmp_path):
    names = class_folders("train/", cat=4, dog=4) + class_folders("test/", cat=1, dog=1)
    write(tmp_path / "photos", {name: encode(photo(name)) for name in names})
    others = {f"any/{number}.png": encode(photo(number)) for number in range(10)}
    others["smaller.jpg"] = encode(photo("test/cat/0.png", 64), "JPEG", quality=90)
    write(tmp_path / "others", others | {"notes.txt": "text"})
    return tmp_path


def store(home, **keys):
    data = Data(path=home / "photos", **keys)
    framing = Framing((32, 32), (48, 48), "rgb", "crop")
    return store_photos(list_dataset(Config(data=data)), framing, home, data)


def test_a_scaled_and_compressed_copy_of_a_test_photo_is_kept_out_of_the_unlabelled(home):
    stored = store(home, unlabelled=home / "others")
    assert load_split(home, "unlabelled").names == [f"any/{number}.png" for number in range(10)]
    assert "smaller.jpg" in str(stored.warnings) and "notes.txt" in str(stored.warnings)


def test_negatives_train_the_output_after_the_classes_and_a_fifth_is_held_out(home):
    stored = store(home, negatives=home / "others")
    train, unknown = load_split(home, "train"), load_split(home, "unknown")
    assert (np.bincount(train.labels).tolist(), stored.unknown) == ([3, 3, 8], 2)
    assert not {"smaller.jpg", *unknown.names} & set(train.names)
    assert load_split(home, "val").labels.tolist() == [0, 1]


def test_other_photos_inside_the_labelled_ones_are_refused(home):
    with pytest.raises(Error, match=r"data\.negatives is among the labelled"):
        store(home, negatives=home / "photos" / "train" / "dog")


def test_blank_frames_are_under_the_limit_unless_they_are_a_class():
    pictures = np.stack([photo(number, 32) for number in range(4)])
    blank = blank_frames((32, 32, 3))
    limit = blank_limit(Split(pictures, np.array([0, 0, 1, 1]), []), (32, 32), 2)
    assert structure(as_input(blank)).max() < limit <= structure(as_input(pictures)).min()
    empty_belt = Split(np.concatenate([pictures, blank]), np.array([0] * 4 + [1] * len(blank)), [])
    assert blank_limit(empty_belt, (32, 32), 2) == 0
