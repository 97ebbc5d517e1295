import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from pipeline.config.data import Data
from pipeline.data.entry import SPLITS
from pipeline.data.listing import Dataset
from pipeline.data.store import load_split
from pipeline.inputs.image.decoding import Framing, training_size
from pipeline.inputs.image.files import load_image
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, encode, noise, store_photos, write

FRAMING = Framing((6, 8), (6, 8), "rgb", "crop")


def store(listing, framing, out, **keys):
    return store_photos(Dataset(listing), framing, out, Data(**keys))


@pytest.fixture
def photos(tmp_path):
    return write(tmp_path / "photos", class_folders("train/", cat=5, dog=5, fox=5))


@pytest.mark.parametrize(("color", "mode"), [("rgb", "crop"), ("gray", "pad"), ("rgb", "stretch")])
def test_stored_images_are_what_prediction_would_load(color, mode, tmp_path):
    names = class_folders(cat=6, dog=6)  # of 3 to 20 kB, so that some go to threads and some do not
    photos = write(
        tmp_path / "photos", {name: encode(noise(name, (20 + 9 * n, 50))) for n, name in enumerate(names)}
    )
    store(scan(photos), Framing((6, 10), (9, 15), color, mode), tmp_path)
    for split, size in (("train", (9, 15)), ("val", (6, 10)), ("test", (6, 10))):
        stored = load_split(tmp_path, split)
        assert isinstance(stored.images, np.memmap)
        assert np.array_equal(
            stored.images, [load_image(photos / name, size, color, mode) for name in stored.names]
        )
        assert stored.labels.tolist() == [name.startswith("dog") for name in stored.names]


def test_a_test_folder_that_lacks_a_class_shifts_no_label(photos, tmp_path):
    results = store(scan(write(photos, class_folders("test/", dog=1, fox=2))), FRAMING, tmp_path)
    assert load_split(tmp_path, "test").labels.tolist() == [1, 2, 2]
    assert results.counts["test"] == {"cat": 0, "dog": 1, "fox": 2}
    assert results.counts["train"] == {"cat": 4, "dog": 4, "fox": 4}
    assert "cat (0)" in next(warning for warning in results.warnings if "test images" in warning)


def test_every_unreadable_file_is_listed_and_can_be_skipped(photos, tmp_path):
    bad = {f"train/cat/empty{n}.jpg": b"" for n in range(30)} | {"train/dog/cut.png": encode(noise(0))[:90]}
    (photos / "train/fox/gone.png").symlink_to("nowhere")
    listing = scan(write(photos, bad))
    with pytest.raises(Error, match=r"data\.skip_unreadable") as refusal:
        store(listing, FRAMING, tmp_path)
    assert all(name in str(refusal.value) for name in [*bad, "gone.png"])
    assert store(listing, FRAMING, tmp_path, skip_unreadable=True).findings["unreadable"] == 32
    assert sum(len(load_split(tmp_path, split).names) for split in SPLITS) == 15


def test_copies_in_another_format_conflicts_and_leaks_are_all_reported(photos, tmp_path):
    originals = {"train/cat/copy.bmp": "train/cat/0.png", "train/fox/odd.bmp": "train/dog/0.png"}
    originals["test/cat/seen.bmp"] = "train/cat/1.png"
    write(photos, {name: encode(noise(original), "BMP") for name, original in originals.items()})
    results = store(scan(photos), FRAMING, tmp_path)
    findings = json.loads((tmp_path / "findings.json").read_text())
    assert findings["duplicates"] == ["train/cat/0.png = train/cat/copy.bmp"]
    assert findings["conflicts"] == ["train/dog/0.png (dog) = train/fox/odd.bmp (fox)"]
    assert findings["leaked"] == ["train/cat/1.png"]
    assert "train/cat/1.png" not in load_split(tmp_path, "train").names + load_split(tmp_path, "val").names
    assert "different labels: train/dog/0.png" in results.warnings[0]


def test_twelve_bit_data_gets_a_warning_that_names_the_cause(photos, tmp_path):
    write(photos, {"train/cat/raw.png": encode(noise(0)[..., 0].astype(np.uint16) * 16)})
    assert "fit in 12 bits: train/cat/raw.png" in store(scan(photos), FRAMING, tmp_path).warnings[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (class_folders(cat=2, dog=2), "three different images"),
        ({"cat/0.png": encode(noise(0)), "dog/0.png": b""}, "train dog on.* unreadable files: dog/0"),
    ],
)
def test_too_few_images_are_refused(files, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        store(scan(write(tmp_path / "photos", files)), FRAMING, tmp_path, skip_unreadable=True)


def test_memory_stays_far_below_the_size_of_the_data(tmp_path):
    files = {name: encode(noise(name, (96, 96)), "BMP") for name in class_folders(cat=200, dog=200)}
    listing = scan(write(tmp_path / "photos", files))
    tracemalloc.start()
    store(listing, Framing((96, 96), (96, 96), "rgb", "crop"), tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 96 * 96 * 3 / 3


@pytest.mark.parametrize(
    ("native", "mode", "expected"),
    [
        ((3000, 4000), "crop", (36, 60)),
        ((30, 400), "crop", (30, 50)),
        ((30, 400), "pad", (36, 60)),
        ((8, 8), "crop", (24, 40)),
    ],
)
def test_training_images_are_larger_only_as_far_as_the_photos_have_detail(native, mode, expected):
    assert training_size((24, 40), native, mode) == expected


def test_eight_bit_values_in_sixteen_bit_files_are_named_as_the_cause(tmp_path):
    files = {name: encode(noise(name)[..., 0].astype(np.uint16)) for name in class_folders(cat=5, dog=5)}
    with pytest.raises(Error, match=r"16-bit files look nearly black.*cat/0\.png"):
        store(scan(write(tmp_path / "photos", files)), FRAMING, tmp_path)


@pytest.mark.parametrize("guessed", [True, False])
def test_colour_that_a_guess_of_gray_loses_is_named(guessed, tmp_path):
    files = {name: encode(noise(name)[..., [0, 0, 0]]) for name in class_folders(cat=5, dog=5)}
    listing = scan(write(write(tmp_path / "photos", files), ["dog/red.png"]))
    gray = Framing((6, 8), (6, 8), "gray", "crop", guessed)
    stored = store(listing, gray, tmp_path)
    assert any("but these do: dog/red.png. Set input.color" in text for text in stored.warnings) == guessed


@pytest.mark.parametrize(("dark", "warned"), [(20, True), (4, False)])
def test_a_dataset_of_zeros_and_ones_is_said_to_be_black(dark, warned, tmp_path):
    images = np.stack([noise(number) // (128 if number < dark else 1) for number in range(20)])
    np.savez(tmp_path / "data.npz", x=images, y=np.arange(20) % 2)
    warnings = store(scan(tmp_path / "data.npz"), FRAMING, tmp_path).warnings
    assert any("Most images are nearly black: x/0" in text for text in warnings) == warned


@pytest.mark.parametrize("mode", ["crop", "pad", "stretch"])
@pytest.mark.parametrize("crop", [(0, 0, 1, 1), (0.4, 0.1, 0.9, 0.8)])
def test_a_placement_tells_where_a_spot_of_the_upright_photo_is_stored(mode, crop, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # it lies on its side
    for name in class_folders(cat=3, dog=3):
        upright = noise(name, (90, 150)) // 8
        upright[25:35, 85:95] = 255
        write(tmp_path / "photos", {name: encode(np.rot90(upright), exif=exif)})
    store(scan(tmp_path / "photos"), Framing((30, 30), (45, 45), "gray", mode, crop=crop), tmp_path)
    for split in (load_split(tmp_path, "train"), load_split(tmp_path, "test")):
        height, width, scale_y, scale_x, top, left = split.origins[0].placement
        spot = np.argwhere(split.images[0, ..., 0] > 128).mean(axis=0) + 0.5
        assert (height, width) == (90, 150)
        np.testing.assert_allclose(spot, [30 * scale_y + top, 90 * scale_x + left], atol=0.5)
