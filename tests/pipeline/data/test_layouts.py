import json
import shutil
from itertools import product

import pytest

from pipeline.data.listing import read_files
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, listed, write

PETS = class_folders(cat=2, dog=1)


def test_clutter_changes_neither_labels_nor_counts(tmp_path):
    clean = scan(write(tmp_path, PETS))
    write(tmp_path, [".ipynb_checkpoints/a.png", "__MACOSX/cat/0.png", "cat/@eaDir/0.png", "preview.png"])
    write(tmp_path, dict.fromkeys([".DS_Store", "cat/._0.png", "dog/Thumbs.db", "notes/todo.txt"], "junk"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "cat/loop").symlink_to(tmp_path)
    cluttered = scan(tmp_path)
    assert [entry.label for entry in cluttered.entries] == ["cat", "cat", "dog"]
    assert cluttered.digest == clean.digest
    assert cluttered.notes == [
        "Left out 1 image in no class folder: preview.png.",
        "Left out 2 folders with no images: empty/, notes/.",
    ]


def test_run_folders_inside_the_data_are_not_classes(tmp_path):
    write(tmp_path, [*PETS, "out/mine.png", "runs/old/augment/preview.png"])
    write(tmp_path, {"runs/old/augment/stage.json": "{}"})
    assert scan(tmp_path, run=tmp_path / "out").classes == ["cat", "dog"]


@pytest.mark.parametrize("wrapper", ["", "export/pets v2/"])
@pytest.mark.parametrize(
    "names",
    [("train", "val", "test"), ("Training", "VALID", "Testing"), ("training_set", "validation", "test_set")],
)
def test_split_folders_are_found_in_any_spelling_and_under_wrappers(names, wrapper, tmp_path):
    expected = {
        f"{wrapper}{folder}/{label}/0.JPG": (label, split)
        for folder, split in zip(names, ("train", "val", "test"), strict=True)
        for label in ("cat", "dog")
    }
    assert listed(write(tmp_path, list(expected))) == expected


@pytest.mark.parametrize(
    "expected",
    [
        {"bus/0.png": ("bus", None), "train/0.png": ("train", None)},
        {"cat/indoors/0.png": ("cat", None), "cat/1.png": ("cat", None), "dog/0.png": ("dog", None)},
        {
            "cat/train/0.png": ("cat", "train"),
            "cat/test/0.png": ("cat", "test"),
            "cat/preview.png": ("cat", None),
            "dog/train/0.png": ("dog", "train"),
        },
        {
            "train/cat/0.png": ("cat", "train"),
            "train/dog/0.png": ("dog", "train"),
            "test/Dog/0.png": ("dog", "test"),
        },
        {
            "train/train/a/0.png": ("a", "train"),
            "train/train/A/0.png": ("A", "train"),
            "test/test/a/0.png": ("a", "test"),
        },
        {"cafe\u0301/0.png": ("caf\u00e9", None), "tea /0.png": ("tea", None)},
        {f"training/{label}.{n}.jpg.4f2a.jpg": (label, "train") for label in ("cat", "dog") for n in (1, 2)}
        | {"testing/dog.3.jpg": ("dog", "test")},
    ],
    ids=[
        "a class named train",
        "subfolders",
        "splits inside",
        "one test class",
        "letters",
        "accents",
        "file names",
    ],
)
def test_other_layouts_are_read_as_their_owner_meant(expected, tmp_path):
    assert listed(write(tmp_path, list(expected))) == expected


def test_an_edge_impulse_export_is_labelled_by_its_info_file(tmp_path):
    def item(path, category, **label):
        return {"path": path, "category": category, "label": label}

    items = [
        item("training/a.jpg", "training", type="label", label="cat"),
        item("training/b.jpg", "training", type="label", label="dog"),
        item("training/c.jpg", "training", type="unlabeled"),
        item("testing/a.jpg", "testing", type="label", label="dog"),
    ]
    write(tmp_path, [entry["path"] for entry in items])
    write(tmp_path, {"info.labels": json.dumps({"version": 1, "files": items})})
    write(tmp_path, {"testing/info.labels": json.dumps({"files": [items[3] | {"path": "a.jpg"}]})})
    assert listed(tmp_path) == {
        "training/a.jpg": ("cat", "train"),
        "training/b.jpg": ("dog", "train"),
        "testing/a.jpg": ("dog", "test"),
    }
    assert "training/c.jpg" in scan(tmp_path).notes[0]


def test_a_roboflow_export_is_labelled_by_its_one_hot_tables(tmp_path):
    write(tmp_path, ["train/a.jpg", "train/b.jpg", "valid/a.jpg"])
    write(tmp_path, {"train/_classes.csv": "filename, cat, dog\na.jpg, 1, 0\nb.jpg, 0, 1\n"})
    write(tmp_path, {"valid/_classes.csv": "filename, cat, dog\na.jpg, 0, 1\n"})
    expected = {
        "train/a.jpg": ("cat", "train"),
        "train/b.jpg": ("dog", "train"),
        "valid/a.jpg": ("dog", "val"),
    }
    assert listed(tmp_path) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["cat/a.mp4"], r"no images, only 1 \.mp4"),
        (["a.png", "b.png"], "all in one folder"),
        (["cat/a.png", "cat/b.png"], "all in one folder"),
        (["train/cat/a.png", "train/dog/a.png", "test/1.png"], "test/ has its images all in one folder"),
        (["train/cat/a.png", "test/cat/a.png"], "two classes or more"),
        (["train/cat/a.png", "extra/cat/a.png"], r"mixes split folders \(train\) with others \(extra\)"),
        (["val/cat/a.png", "valid/cat/a.png"], "two folders for one split"),
        ([f"{split}/{pet}" for split in ("val", "test") for pet in PETS], "none for training"),
        ([f"{day}/{pet}" for day in ("mon", "tue") for pet in PETS], "could be mon, tue, or .* cat, dog"),
        ([f"{day}/{pet}" for day in ("mon", "tue") for pet in PETS] + ["mon/x.png"], "could be mon, tue"),
        (["train/cat/a.png", "train/dog/a.png", "test/cats/a.png"], "'cats'.*Did you mean 'cat'"),
        (["Cat/a.png", "cat/a.png"], "differ only in letter case"),
        (["a\nb/a.png", "cat/a.png"], "not one line"),
        (["train/a.jpg", "train/_annotations.coco.json"], "object-detection"),
        (["train/images/a.jpg", "train/labels/a.txt"], "object-detection"),
        (["images/train/a.png", "labels/train/a.txt"], "object-detection"),
        (["train/a.rf.9c.jpg", "train/a.rf.9c_mask.png", "train/_classes.csv"], "segmentation"),
        (["a.png", "one.csv", "two.csv"], "several tables"),
        (["a.png", "labels.csv", "test.csv"], "several tables: labels.csv, test.csv"),
    ],
)
def test_an_unclear_layout_is_refused_with_the_cause(files, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        scan(write(tmp_path, files))


def test_a_label_that_only_the_test_has_is_left_out_by_name(tmp_path):
    listing = scan(
        write(tmp_path, class_folders("train/", cat=1, dog=1) + class_folders("test/", cat=1, misc=2))
    )
    assert (listing.classes, len(listing.entries)) == (["cat", "dog"], 3)
    assert listing.notes[0].endswith("misc, is in no training data: test/misc/0.png, test/misc/1.png.")


def test_openmvs_folders_give_classes_without_their_suffix(tmp_path):
    assert scan(write(tmp_path, ["cup.class/0.jpg", "pen.class/0.jpg"])).classes == ["cup", "pen"]


@pytest.mark.parametrize("inside", ["", "export/"])
def test_archives_side_by_side_are_splits_or_classes(inside, tmp_path):
    pets, cats = (
        write(tmp_path / "pets", class_folders(inside, cat=1, dog=1)),
        write(tmp_path / "cats", ["1.png"]),
    )
    shutil.make_archive(write(tmp_path / "splits", ["README.md"]) / "pets-training", "zip", pets)
    shutil.make_archive(tmp_path / "splits/testing", "gztar", pets)
    assert set(listed(tmp_path / "splits").values()) == set(product(["cat", "dog"], ["train", "test"]))
    for name in ("cat", "lynx"):
        shutil.make_archive(tmp_path / "classes" / name, "zip", cats)
    listing = scan(tmp_path / "classes")
    assert {entry.label: content for entry, content in read_files(listing)} == dict.fromkeys(
        ["cat", "lynx"], (cats / "1.png").read_bytes()
    )


def test_lists_of_files_give_the_splits(tmp_path):
    lists = {"testing_list.txt": "cat/0.png\r\ndog/0.png\r\n", "meta/val.txt": "cat/1\n"}
    write(write(tmp_path, class_folders(cat=3, dog=2)), lists)
    assert [split for _, split in listed(tmp_path).values()] == ["test", "val", None, "test", None]
    assert "Did not read" not in str(scan(tmp_path).notes)
