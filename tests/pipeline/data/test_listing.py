import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from PIL import Image

from pipeline.data import sources
from pipeline.data.entry import Unreadable
from pipeline.data.listing import decoded_on_every_core
from pipeline.inputs.image.native import native_format
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, encode, noise, write


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_SETTLED_SECONDS", 0)
    return write(
        tmp_path / "photos", {name: encode(noise(name), "BMP") for name in class_folders(cat=2, dog=2)}
    )


def test_touching_or_moving_the_data_keeps_its_digest(photos, tmp_path):
    before = scan(photos, tmp_path / "cache").digest
    os.utime(photos / "cat/0.png", (1, 1))
    assert scan(photos, tmp_path / "cache").digest == before
    assert scan(photos.rename(tmp_path / "moved"), tmp_path / "cache").digest == before


def overwrite_keeping_size_and_time(file):
    stat = file.stat()
    while file.stat().st_ctime_ns == stat.st_ctime_ns:  # the kernel's clock ticks every few milliseconds
        file.write_bytes(encode(noise("other"), "BMP"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda root: overwrite_keeping_size_and_time(root / "cat/0.png"),
        lambda root: (root / "cat/0.png").unlink(),
        lambda root: (root / "cat/0.png").rename(root / "dog/9.png"),
        lambda root: write(root, ["cat/new.png"]),
    ],
    ids=["edited", "removed", "relabelled", "added"],
)
def test_a_changed_photo_changes_the_digest_despite_the_cache(change, photos, tmp_path):
    before = scan(photos, tmp_path / "cache").digest
    change(photos)
    assert scan(photos, tmp_path / "cache").digest != before


@pytest.mark.parametrize("packed", [False, True])
def test_a_second_scan_reads_no_image(packed, photos, tmp_path, monkeypatch):
    path = shutil.make_archive(photos, "zip", photos) if packed else photos
    first = scan(path, tmp_path / "cache")
    monkeypatch.setattr(sources, "_check_size", lambda *_: pytest.fail("a file was read"))
    assert scan(path, tmp_path / "cache") == first


def test_a_damaged_cache_is_ignored(photos, tmp_path):
    first = scan(photos, tmp_path / "cache")
    next((tmp_path / "cache").iterdir()).write_text('{"')
    assert scan(photos, tmp_path / "cache") == first


def test_listing_an_unchanged_folder_imports_neither_numpy_nor_pillow(photos, tmp_path):
    for file in photos.rglob("*.png"):
        os.utime(file, (1, 1))
    scan(photos, tmp_path / "cache")
    code = (
        "from pipeline.tasks.listing import Path, scan; scan(*map(Path, sys.argv[1:])); print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", f"import sys; {code}", photos, tmp_path / "cache"]
    )
    assert not {b"numpy", b"PIL"} & set(modules.split())


def test_a_misspelt_path_is_offered_its_neighbour(photos):
    with pytest.raises(Error, match="Did you mean 'photos'"):
        scan(photos.with_name("fotos"))


def test_the_native_format_is_the_median_size_and_gray_when_no_image_has_colour(tmp_path):
    sizes = {"a/0.png": (10, 20), "a/1.png": (12, 24), "b/0.png": (90, 99)}
    write(tmp_path, {name: encode(noise(name, size)[..., [0, 0, 0]]) for name, size in sizes.items()})
    assert native_format(scan(write(tmp_path, {"b/broken.png": b""}))) == ((12, 24), "gray")
    assert native_format(scan(write(tmp_path, ["b/colour.png"])))[1] == "rgb"


def test_colour_in_a_rare_class_alone_is_found(tmp_path):
    write(tmp_path, {name: encode(noise(name)[..., 0]) for name in class_folders(sound=400)})
    listing = scan(write(tmp_path, ["rusty/0.png"]))
    assert sorted(listing.entries, key=lambda entry: entry.digest).index(listing.entries[0]) > 32
    assert native_format(listing)[1] == "rgb"


def test_the_cause_is_given_when_no_image_can_be_read(tmp_path):
    for name in ("hot", "cold"):
        (tmp_path / name).mkdir()
        Image.new("F", (4, 4)).save(tmp_path / name / "0.tiff")
    with pytest.raises(Error, match=r"cold/0\.tiff \(.*floating-point"):
        native_format(scan(tmp_path))


def test_the_embedded_sample_is_balanced_and_under_five_megabytes():
    sample = scan(None)
    tally = Counter((entry.split, entry.label) for entry in sample.entries)
    assert {(split, count) for (split, _), count in tally.items()} == {("train", 940), ("test", 200)}
    assert len(sample.classes) == 10
    assert sample.path.stat().st_size <= 5_000_000


def test_the_cache_follows_a_table_and_the_files_that_it_names_elsewhere(photos, tmp_path):
    rows = "../photos/cat/0.png,cat\n../photos/dog/0.png,dog\n"
    table = write(tmp_path / "tables", {"l.csv": rows}) / "l.csv"
    before = scan(table, tmp_path / "cache").digest
    overwrite_keeping_size_and_time(photos / "cat/0.png")
    assert scan(table, tmp_path / "cache").digest != before
    table.write_text(rows.replace(",dog", ",hound"))
    assert scan(table, tmp_path / "cache").classes == ["cat", "hound"]


def test_small_large_and_bad_files_are_decoded_whole_and_in_order(tmp_path):
    sizes = [100 + number for number in range(30)]
    sizes[3], sizes[20] = 2**18, 2**20
    files = {f"{'ab'[n // 15]}/{n:02}.wav": bytes([n]) * size for n, size in enumerate(sizes)}

    def length(name, file):
        if name == "a/05.wav":
            raise Unreadable("bad")
        return len(file.read())

    listing = scan(write(tmp_path / "data", files), tmp_path / "cache")
    outcomes = [outcome for _, outcome in decoded_on_every_core(listing, length)]
    assert str(outcomes.pop(5)) == "bad" and outcomes == sizes[:5] + sizes[6:]
